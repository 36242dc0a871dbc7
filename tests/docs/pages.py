"""The README and the pages of docs/, and the fenced blocks in them."""

import re
from dataclasses import dataclass

from project import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^( *)(```|~~~)(.*)\n((?:.*\n)*?)\1\2$", re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//) (\w+\.\w+)\n")
PROMISE = re.compile(r"^.*(?:\bprint\(|std::cout <<).*  (?:#|//) (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def file(self):
        """The file that it is, or is the next part of, if its first line is a comment with only a name."""
        named = FILE_NAME.match(self.text)
        return named and named[1]

    @property
    def promised(self):
        """The comment after a statement that prints is the line that it must print."""
        return PROMISE.findall(self.text)

    @property
    def commands(self):
        """Of a shell's block, without their comments."""
        lines = (re.sub(r"(^|\s)# .*", "", line).strip() for line in self.text.replace("\\\n", "").splitlines())
        return [line for line in lines if line]


def text_of(page):
    return (ROOT / page).read_text()


def prose_of(page):
    return FENCED.sub("", text_of(page))


def blocks_of(page):
    text = text_of(page)
    return [Block(page, text.count("\n", 0, found.start()) + 1, found[3], found[4]) for found in FENCED.finditer(text)]
