"""A report's whole models as a bar chart."""

from pathlib import Path
from typing import Any

from hekla_cli.bench.table import MODEL_GROUPS

FORMATS = (".svg", ".png", ".pdf")
SERIES = (
    ("hekla", "Hekla", "#d1495b"),
    ("compiled", "Hekla compiled", "#7b2d43"),
    ("portable", "Hekla without matrix units", "#edae49"),
    ("best", "CUDA with channels last and graphs", "#00798c"),
    ("rival_compiled", "CUDA compiled", "#8fc0c9"),
)


def draw(report: dict[str, Any], path: Path) -> bool:
    """Each bar is a time over the rival's. Returns whether there was any."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator

    timed = [case for case in report["cases"] if "time_ratio" in case]
    cases = [case for case in timed if case.get("group") in MODEL_GROUPS] or timed
    if not cases:
        return False
    series = [each for each in SERIES if any(each[0] in case for case in cases)]
    thickness = 0.8 / len(series)

    figure = Figure(
        figsize=(8, 1.4 + (0.14 + 0.14 * len(series)) * len(cases)), layout="constrained"
    )
    axes = figure.subplots()
    for place, (role, label, colour) in enumerate(series):
        ratios = {
            row + (place + 0.5) * thickness - 0.4: (
                case[role]["median_seconds"] / case["reference"]["median_seconds"]
            )
            for row, case in enumerate(cases)
            if role in case
        }
        lengths = [ratio - 1 for ratio in ratios.values()]
        bars = axes.barh(list(ratios), lengths, thickness, left=1, color=colour, label=label)
        axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=2, fontsize=7)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.use_sticky_edges = False
    axes.margins(x=0.08, y=0.01)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(cases)), [case["name"] for case in cases])
    axes.invert_yaxis()
    axes.set_xlabel(f"Time over eager {report['reference']['device'].upper()}'s; left is faster")
    axes.set_title(report["hekla"]["name"])
    figure.legend(loc="outside lower center", ncols=min(len(series), 3), frameon=False, fontsize=9)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hekla"}):
        figure.savefig(path, dpi=150, metadata={"Date": None} if path.suffix == ".svg" else None)
    return True
