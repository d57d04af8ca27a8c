"""The manual's links lead somewhere, and the README lists every page."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.only("embedded")

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def prose(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_in(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def relative_links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each."""
    targets = re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in targets]


def broken_links(page: Path) -> list[str]:
    return [
        f"{file.name}#{anchor}"
        for file, anchor in relative_links(page)
        if not file.exists() or (anchor and anchor not in anchors_in(file))
    ]


def test_every_link_and_anchor_resolves():
    assert {page.name: broken for page in [README, *PAGES] if (broken := broken_links(page))} == {}


def test_a_broken_link_would_be_seen(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `top`\n[a](#the-top) [b](#foot) [c](gone.md) [d](https://example.com) `[e](f)`")
    assert broken_links(page) == ["page.md#foot", "gone.md#"]


def test_the_readme_lists_every_page():
    assert set(PAGES) - {file for file, _ in relative_links(README)} == set()
