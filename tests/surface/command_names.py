"""The program's commands, operands and flags, from its own help."""

import re
import subprocess

from compiled import BUILD

SECTION = re.compile(r"^(positionals|options|commands):\n((?: .*\n|\n(?= ))*)", re.MULTILINE | re.IGNORECASE)
ENTRY = re.compile(r"^  (?:(-\w), *| {0,8}(?=--))?([\w-]+)( (?! |Needs:)[^ \n]+)?", re.MULTILINE)


def command_line(*command):
    said = subprocess.check_output([BUILD / "bin/tegula", *command, "--help"], text=True)
    sections = {title.lower(): ENTRY.findall(text) for title, text in SECTION.findall(said)}
    yield " ".join(["tegula", *command, *(name for _, name, _ in sections.get("positionals", []))])
    for short, name, value in sections["options"]:
        yield f"  {short}{', ' * bool(short)}{name}{value}"
    for _, name, _ in sections.get("commands", []):
        yield from ["", *command_line(*command, name)]
