"""The docs point at what exists."""

import re

import pytest

from support.folders import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_table_of_engines_lists_every_engine():
    page = (ROOT / "docs/contributing/architecture.md").read_text(encoding="utf-8")
    table = page[page.index("| Engine |") :].split("\n\n")[0]
    engines = {each.parent.name for each in ROOT.glob("src/kernels/*/*")} - {"core", "glsl"}
    assert set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == engines
