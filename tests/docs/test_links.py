"""What a page points to is there."""

import re

import pytest

from pages import PAGES, prose_of
from project import ROOT, SOURCE_FOLDERS


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def is_there(page, link):
    name, _, anchor = link.partition("#")
    path = (ROOT / page).parent / name if name else ROOT / page
    return path.exists() and (not anchor or anchor in anchors_of(path))


@pytest.mark.parametrize("page", PAGES)
def test_each_link_and_each_path_of_the_checkout_leads_somewhere(page):
    prose = prose_of(page)
    links = re.findall(r"\]\((?!https?:)([^)]*)\)", prose)
    paths = re.findall(rf"`((?:{'|'.join(SOURCE_FOLDERS)})/(?:\w+/)*(?:[a-z0-9_]+\.\w+)?)`", prose)
    assert [link for link in links if not is_there(page, link)] == []
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    assert set(re.findall(r"^\| \[(docs/.*?)\]", prose_of("README.md"), re.MULTILINE)) == set(PAGES) - {"README.md"}
