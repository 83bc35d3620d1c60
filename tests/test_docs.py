"""The Markdown files against the tree: every link, anchor and path that they name is there."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
APPLIANCE, TRAINING = ROOT / "edge/roomscribe", ROOT / "export/roomscribe_export/training"
FOLDER_OF_COLUMN = {
    "In `edge/roomscribe/`": APPLIANCE,
    "Runs in": APPLIANCE,
    "Trained in": TRAINING,
    "Test": ROOT / "tests",
}


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("column", FOLDER_OF_COLUMN)
def test_the_paths_in_the_architectures_tables_exist(column):
    paths = []
    for table in re.findall(r"(?m)(?:^\|.*\n)+", prose(ROOT / "docs/architecture.md")):
        header, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        if column in header:
            paths += [path for row in rows for path in re.findall("`(.*?)`", row[header.index(column)])]
    assert paths
    assert [path for path in paths if not (FOLDER_OF_COLUMN[column] / path).exists()] == []
