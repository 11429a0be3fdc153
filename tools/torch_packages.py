"""The parts of PyPI's torch that a build needs."""

import subprocess
import sys
import tempfile
import zipfile
from fnmatch import fnmatch
from pathlib import Path

TORCH_VERSIONS = ("2.11", "2.12", "2.13", "2.14", "2.15", "2.16")
NEEDED_TO_BUILD = (
    "torch/include/*",
    "torch/version.py",
    "torchgen/*",
    *(f"torch/lib/lib{name}.*" for name in ("c10", "torch_cpu")),
    *(f"torch/lib/{name}.lib" for name in ("c10", "torch_cpu")),
)


def run(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)


def torch_package(build: Path, version: str, platform: str | None = None) -> Path:
    """Downloads it into `build`, once. `platform` is a wheel's tag; the default is this machine."""
    site = build / "sites" / version
    if not site.exists():
        site.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=site.parent) as folder:
            run(
                *("pip", "download", "--quiet", "--no-deps", "--dest", folder),
                *([f"--platform={platform}"] if platform else []),
                f"torch=={version}.*",
            )
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                for name in wheel.namelist():
                    if any(fnmatch(name, pattern) for pattern in NEEDED_TO_BUILD):
                        wheel.extract(name, Path(folder, "site"))
            Path(folder, "site").rename(site)
    return site / "torch"
