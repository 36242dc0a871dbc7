"""Holds the sources to the layers that docs/architecture.md describes."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from project import CXX_SUFFIXES, source_files

# A file includes only from its own row and the rows above it.
LAYERS = (
    ("include/tegula/core/", "src/core/"),
    ("include/tegula/formats/",),
    ("include/tegula/layout/",),
    ("include/tegula/sim/", "src/sim/"),
    ("include/tegula/isa/",),
    ("include/tegula/tile/",),
    ("include/tegula/tile.hpp",),
    ("include/tegula/tensor_tile.hpp",),
    ("include/tegula/gemm/",),
    ("include/tegula/launch.hpp",),
    ("include/tegula/export.hpp",),
    ("src/runtime/",),
    ("src/model/",),
    ("src/plan/",),
    ("src/kernels/",),
    ("src/cpu/",),
    ("include/tegula/tegula.hpp", "src/ops/"),
    ("src/conformance/", "src/timing/"),
    ("src/io/", "src/cli/", "src/blas/", "python/"),
)
BESIDE_THE_LAYERS = ("bench/", "examples/", "tests/")
HOST_API = "include/tegula/tegula.hpp"
WRITTEN_IN_TILES = ("include/tegula/tile/", "include/tegula/tile.hpp", "include/tegula/gemm/", "src/kernels/")

PEERS = r"cublas|cudnn|cufft|cutlass|cute/|cblas|openblas|mkl|rocblas|hipblas|torch"
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)[>"]', re.MULTILINE)
GPU_HEADER = re.compile(r"cuda|cublas|hip/|nvrtc|cooperative_groups|mma\.h|(driver|vector)_types\.h")
PEER_LINK = re.compile(rf"link_libraries\s*\([^)]*?({PEERS}|blas::)", re.IGNORECASE)
BELOW_TILES = {
    "assembly": re.compile(r"\b(asm|__asm|__asm__)\b"),
    "a vendor's builtin": re.compile(r"\b(__builtin_amdgcn|__builtin_nvvm|__nvvm)_\w+"),
    "a test of the vendor or target": re.compile(
        r"^[ \t]*#[ \t]*(?:el)?if(?:.|(?<=\\)\n)*?\b(__CUDA|__NVCC|__NVPTX|__HIP|__AMD|__gfx|TEGULA_TARGET_)\w*",
        re.MULTILINE,
    ),
}
# A string is matched too, so that a "//" inside one starts no comment.
COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def layer_of(name: str) -> int | None:
    return next((row for row, prefixes in enumerate(LAYERS) if name.startswith(prefixes)), None)


def without_comments(text: str, *, keep_strings: bool) -> str:
    """Every line stays where it was."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if keep_strings and match[0].startswith('"') else "\n" * match[0].count("\n")

    return COMMENT_OR_STRING.sub(blank, text)


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.end()) + 1


def includes_of(root: Path, name: str) -> Iterator[tuple[int, str, str | None]]:
    """Each #include's line, the header as written, and the project's file that it names, if it names one."""
    for match in INCLUDE.finditer(without_comments((root / name).read_text(), keep_strings=True)):
        folders = (Path(name).parent, "include", "src", "tests", "bench", ".")
        candidates = (os.path.normpath(Path(folder, match[1])) for folder in folders)
        yield line_of(match), match[1], next((found for found in candidates if (root / found).is_file()), None)


def reached_from(root: Path, start: str) -> list[str]:
    """The file itself, and each of the project's files that it includes, directly or not."""
    reached = [start]
    for name in reached:
        reached += {found for _, _, found in includes_of(root, name) if found and found not in reached}
    return reached


def check_includes(root: Path, name: str) -> Iterator[str]:
    own = layer_of(name)
    if own is None and not name.startswith(BESIDE_THE_LAYERS):
        yield f"{name}: it is in no layer; add its folder to the table in scripts/layers.py"
    for line, header, found in includes_of(root, name):
        if found is None:
            if re.match(rf"(\w+/)?({PEERS})", header, re.IGNORECASE) and not name.startswith("bench/"):
                yield f"{name}:{line}: it includes {header}, but only bench/ may use a peer library"
        elif own is not None:
            other = layer_of(found)
            if other is None or other > own:
                yield f"{name}:{line}: it includes {found}, which is not in its own layer or one above it"
            elif name.startswith("include/") and not found.startswith("include/"):
                yield f"{name}:{line}: a public header includes {found}, which is not installed"


def check_host_api(root: Path) -> Iterator[str]:
    for name in reached_from(root, HOST_API):
        for line, header, found in includes_of(root, name):
            if found is None and GPU_HEADER.match(header):
                yield f"{name}:{line}: it brings {header} into {HOST_API}, which must be plain C++"


def check_written_in_tiles(root: Path, name: str) -> Iterator[str]:
    code = without_comments((root / name).read_text(), keep_strings=False)
    for what, pattern in BELOW_TILES.items():
        for match in pattern.finditer(code):
            yield f"{name}:{line_of(match)}: it holds {what}, which belongs in include/tegula/isa/"


def check_links(root: Path, name: str) -> Iterator[str]:
    for match in PEER_LINK.finditer(re.sub(r"#.*", "", (root / name).read_text())):
        yield f"{name}:{line_of(match)}: it links {match[1]}, but only bench/ may use a peer library"


def violations(root: Path) -> Iterator[str]:
    """One sentence for each place where the tree at `root` breaks a rule."""
    for path in source_files(root):
        name = path.relative_to(root).as_posix()
        if path.suffix in CXX_SUFFIXES:
            yield from check_includes(root, name)
            if name.startswith(WRITTEN_IN_TILES):
                yield from check_written_in_tiles(root, name)
        elif (path.name == "CMakeLists.txt" or path.suffix == ".cmake") and not name.startswith("bench/"):
            yield from check_links(root, name)
    yield from check_host_api(root)
