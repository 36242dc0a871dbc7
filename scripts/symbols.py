"""Checks that the simulated targets cannot link to each other's code.

A kernel is compiled once for each target, into one program. The linker keeps one copy of each inline function, so one
that depends on the target but does not name it would give 64-lane code the 32-lane copy, silently. An optimised build
hides this until the day that the function is not inlined, so each kernel is compiled again here with no optimisation.
"""

import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import layers
from memo import LIST_HEADERS, Memo, split_headers
from project import Compilation

# It lies in isa/ for its assembly. Every simulated target gets its one plain form, as the CPU does.
ALIKE_ON_ALL_TARGETS = "include/tegula/isa/words.hpp"


@dataclass(frozen=True, order=True)
class Symbol:
    file: str  # from the project's root
    line: str
    mangled: str


def sees_the_target(root: Path, name: str) -> bool:
    """Whether what a file defines can differ between targets: it reaches isa/, or a macro that names the target."""
    return any(
        (reached.startswith("include/tegula/isa/") and reached != ALIKE_ON_ALL_TARGETS)
        or "TEGULA_TARGET" in layers.without_comments((root / reached).read_text(), keep_strings=False)
        for reached in layers.reached_from(root, name)
    )


def listing_of(root: Path, compilation: Compilation, memo: Memo) -> str:
    """A line for each symbol that the project's own files define: nothing, if it does not compile."""
    # With DWARF 5, nm gives a function of the first header to the source that includes it.
    arguments = [*compilation.arguments, "-O0", "-gdwarf-4", "-g1", "-w", LIST_HEADERS]
    command = [subprocess.check_output([arguments[0], "--version"], text=True), *arguments]
    if (known := memo.recall(command)) is not None:
        return known
    with tempfile.TemporaryDirectory() as folder:
        arguments[arguments.index("-o") + 1] = unoptimised = f"{folder}/kernel.o"
        compiled = subprocess.run(arguments, cwd=compilation.directory, stderr=subprocess.PIPE, text=True)
        headers, errors = split_headers(compiled.stderr, compilation.directory)
        if compiled.returncode != 0:
            print(errors)
            return ""
        every = subprocess.check_output(
            ["nm", "--defined-only", "--extern-only", "--line-numbers", unoptimised], text=True
        )
    listing = ""
    for mangled, file, line in re.findall(r"(\S+)\t(.+):(\d+)", every):
        if (path := Path(compilation.directory, file).resolve()).is_relative_to(root):
            listing += f"{path.relative_to(root).as_posix()}\t{line}\t{mangled}\n"
    memo.keep(command, [compilation.source, *headers, Path(__file__)], listing)
    return listing


def symbols_of(root: Path, compilation: Compilation, memo: Memo) -> set[Symbol]:
    return {Symbol(*line.split("\t")) for line in listing_of(root, compilation, memo).splitlines()}


def violations(root: Path, compilations: list[Compilation], memo: Memo) -> Iterator[str]:
    """One sentence for each symbol that could be linked across targets."""
    kernels = [compilation for compilation in compilations if compilation.simulated_target]
    if not kernels:
        yield "the build compiles no kernel for the simulator, so there are no symbols to check"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        listings = list(pool.map(lambda kernel: symbols_of(root, kernel, memo), kernels))

    unmarked: set[Symbol] = set()
    targets_of: dict[str, set[str]] = defaultdict(set)
    for kernel, symbols in zip(kernels, listings, strict=True):
        if not symbols:
            yield f"{kernel.source}: it gave no symbol with a line number, so nothing could be checked"
        namespace = f"sim_{kernel.simulated_target}"
        for symbol in symbols:
            if f"{len(namespace)}{namespace}" not in symbol.mangled:
                unmarked.add(symbol)
                targets_of[symbol.mangled].add(namespace)

    dependent = {file for file in {symbol.file for symbol in unmarked} if sees_the_target(root, file)}
    for symbol in sorted(unmarked):
        targets = sorted(targets_of[symbol.mangled])
        # A public header may be used for a second target any day; a kernel's own files have the targets that they have.
        if symbol.file in dependent and (len(targets) > 1 or symbol.file.startswith("include/")):
            name = subprocess.check_output(["c++filt", symbol.mangled], text=True).strip()
            yield (
                f"{symbol.file}:{symbol.line}: {name} is compiled for {' and '.join(targets)}, "
                "but is outside the target's inline namespace"
            )
