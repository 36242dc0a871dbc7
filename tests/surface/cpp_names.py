"""The public declarations of headers, as they are written. It relies on clang-format's spacing to tell a body's brace
from an initialiser's."""

import re

from layers import reached_from, without_comments
from project import ROOT

PRIVATE_NAMESPACES = {"detail", "tile_detail", "isa", "sim"}
DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
NOISE = re.compile(r"\[\[\w+\]\] |\b(TEGULA_DEVICE|TEGULA_ANYWHERE|__extension__) |\binline (?!namespace)")
LITERAL = re.compile(r'"(?:\\.|[^"\\])*"' r"|(?<!\w)'(?:\\.|[^'\\])'")
# It ends at a line that is indented less, or at an empty one before a line that is indented no more.
INTERNAL = re.compile(r"^( *)/// @internal\n(?:\1.+\n|\n(?=\1 ))*", re.MULTILINE)
ACCESS = re.compile(r"\s*(public|protected|private):")


def outermost(text, start=0):
    """Each place that is inside no bracket or literal. A bracket counts once, where it opens."""
    depth, place = 0, start
    while place < len(text):
        if literal := LITERAL.match(text, place):
            place = literal.end()
            continue
        if depth == 0:
            yield place
        depth += (text[place] in "([{") - (text[place] in ")]}")
        place += 1


def after_bracket(text, place):
    places = outermost(text, place)
    next(places)
    return next(places, len(text))


def after_template(text):
    """Where a declaration goes on after its `template <...>`."""
    if not text.startswith("template <"):
        return 0
    depth = 0
    for place in outermost(text):
        depth += (text[place] == "<") - (text[place] == ">")
        if depth == 0 and text[place] == ">":
            return place + 2
    return 0


def find_outermost(text, wanted):
    return next((place for place in outermost(text, after_template(text)) if text.startswith(wanted, place)), None)


def statements(code):
    """Each declaration's head, and its body if it has one. A label of access is a head of its own."""
    start = 0
    for place in outermost(code):
        if place < start:
            continue
        head = code[start : place + 1].strip()
        if ACCESS.fullmatch(head) or code[place] == ";":
            yield head.removesuffix(";"), None
            start = place + 1
        elif head.endswith(" {") and find_outermost(head, " = ") is None:
            start = after_bracket(code, place)
            yield head[:-2], code[place + 1 : start - 1]


def names_isa(head):
    """In its type. A value may come from there, and so may a name that is taken over as it is."""
    if head.startswith("using "):
        return " = isa::" in head
    return "isa::" in head[: find_outermost(head, " : ")].split(" = ")[0]


def declarations(code, is_public=True):
    for head, body in statements(code):
        rest = head[after_template(head) :]
        kind = re.match(r"(?:requires.*? )?(?:inline )?(namespace|struct|class|union|enum)\b", rest)
        if label := ACCESS.match(head):
            is_public = label[1] == "public"
        elif (
            not is_public
            or not head
            or head.startswith(("static_assert", "friend class", "friend struct"))
            or names_isa(head)
        ):
            continue
        elif kind and kind[1] == "namespace":
            name = head.split()[-1]
            if name in ("tegula", "TEGULA_TARGET"):
                yield from declarations(body)
            elif PRIVATE_NAMESPACES.isdisjoint(name.split("::")):
                yield from [head, *(f"  {line}" for line in declarations(body))]
        elif kind and kind[1] == "enum":
            yield f"{head} {{{body.strip(' ,')}}}"
        elif kind:
            if body is not None:
                yield from [head, *(f"  {line}" for line in declarations(body, kind[1] != "class"))]
        elif body is not None:
            # A constructor's initialisers are its own affair.
            yield head[: find_outermost(head, " : ")]
        elif re.search(r"\b(constexpr|concept) ", rest.split("(")[0]) and not head.endswith(("default", "delete")):
            # So is the way that a constant is worked out.
            yield head[: find_outermost(head, (" = ", "{"))]
        else:
            yield head


def names_in(code):
    macros = re.findall(r"^#define (\w+(?:\(.*?\))?)", code, re.MULTILINE)
    macros = [macro for macro in macros if not re.search(rf"^#undef {macro.split('(')[0]}$", code, re.MULTILINE)]
    # A macro that is a whole line declares something, and has no semicolon.
    plain = re.sub(r"^TEGULA_\w+\(.*\)$", r"\g<0>;", DIRECTIVE.sub("", code), flags=re.MULTILINE)
    plain = " ".join(re.sub(r"(?<=[(<])\n\s*", "", plain).split())
    plain = re.sub(r" (?=[,)])", "", NOISE.sub("", plain))
    return [*(f"#define {macro}" for macro in dict.fromkeys(macros)), *declarations(plain)]


def public_code(text):
    return without_comments(INTERNAL.sub("", text), keep_strings=True)


def listing(headers):
    for header in sorted(headers):
        if names := names_in(public_code((ROOT / header).read_text())):
            yield from [f"<{header.removeprefix('include/')}>", *(f"  {name}" for name in names), ""]


def host_headers():
    return set(reached_from(ROOT, "include/tegula/tegula.hpp"))


def host_api():
    return listing(host_headers())


def kernel_api():
    """Whatever else is installed, but for the instructions, which are private."""
    headers = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("include/**/*.hpp")}
    return listing({name for name in headers if "/isa/" not in name or name.endswith("/target.hpp")} - host_headers())
