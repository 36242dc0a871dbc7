"""Each page's examples are taken from the page, and run in order in an empty folder."""

import re

import pytest

from excuses import EXCUSES, SMALLER
from pages import PAGES, Block, blocks_of, prose_of, text_of
from project import ROOT
from reader import Reader, excuse_for

BLOCKS = [block for page in PAGES for block in blocks_of(page)]
PIECES = [(block, text) for block in BLOCKS for text in (block.commands if block.language == "sh" else [block.text])]


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEGULA_TUNING_FILE", str(tmp_path / "tuning.txt"))
    return Reader()


def follow(reader, blocks):
    for block in blocks:
        reader.follow(block)
    printed = iter(reader.printed)
    for block in blocks:
        for line in block.promised:
            assert line in printed, f"{block} promises '{line}', and the page printed {reader.printed}"
        used = any(block.file in other.text for other in blocks if block.file and other.file != block.file)
        assert used or block.file in (None, "CMakeLists.txt"), f"{block}: nothing on the page uses {block.file}"


@pytest.mark.parametrize("page", sorted({block.page for block, text in PIECES if not excuse_for(text)}))
def test_the_examples_run_and_print_what_they_promise(reader, page):
    follow(reader, blocks_of(page))
    if reader.lacking:
        pytest.skip(f"the rest ran, but {' and '.join(dict.fromkeys(reader.lacking))}")


@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("rust", "fn main() {}\n", "no test accounts for this block"),
        ("", "some output\n", "no test accounts for this block"),
        ("sh", "tegula devices --no-such-flag\n", "gave 2"),
        ("sh", "tegula devices --no-such-flag --device cuda:99\n", "no-such-flag"),
        ("python", "print(1 + 1)  # 3\n", "promises '3'"),
        ("python", "# orphan.py\n", "nothing on the page uses"),
    ],
)
def test_a_wrong_block_fails(reader, language, text, complaint):
    with pytest.raises((AssertionError, pytest.fail.Exception), match=complaint):
        follow(reader, [Block("page.md", 1, language, text)])


@pytest.mark.parametrize("page", PAGES)
def test_no_fence_is_missed(page):
    assert not re.search("```|~~~", prose_of(page))


@pytest.mark.parametrize("excuse", EXCUSES, ids=lambda excuse: excuse.start)
def test_what_is_not_run_here_has_its_reason(excuse):
    excused = [(block, text) for block, text in PIECES if excuse_for(text) is excuse]
    assert excused, "no page needs this excuse"
    for target in (text.split()[1] for _, text in excused if text.startswith("make ")):
        assert f"\n{target}:" in text_of("Makefile")
    if not excuse.covered_by:
        pytest.skip(f"{', '.join(dict.fromkeys(str(block) for block, _ in excused))}: {excuse.reason}")
    assert (ROOT / excuse.covered_by).is_file()


def test_no_scaffolding_is_left_over():
    assert all(any(large in text for _, text in PIECES) for large in SMALLER)
