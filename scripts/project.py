"""What the checks share: the project's source files, and how the build compiles them."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = ("bench", "cmake", "examples", "include", "python", "scripts", "src", "tests")
HEADER_SUFFIXES = frozenset({".hpp", ".cuh", ".h"})
CXX_SUFFIXES = HEADER_SUFFIXES | {".cpp", ".cu", ".hip"}


def source_files(root: Path) -> list[Path]:
    """Every file that is the project's own, whether or not git knows it yet."""
    found = [*root.iterdir(), *(path for folder in SOURCE_FOLDERS for path in (root / folder).rglob("*"))]
    return sorted(path for path in found if path.is_file() and "__pycache__" not in path.parts)


@dataclass(frozen=True)
class Compilation:
    """One entry of compile_commands.json."""

    source: Path
    directory: Path
    arguments: tuple[str, ...]

    @property
    def simulated_target(self) -> str | None:
        """Such as "sm90", if this compiles a kernel for the simulator."""
        prefix = "-DTEGULA_TARGET_"
        targets = (word.removeprefix(prefix).split("=")[0] for word in self.arguments if word.startswith(prefix))
        return next((target.lower() for target in targets), None)


def compilations(build: Path) -> list[Compilation]:
    entries = json.loads((build / "compile_commands.json").read_text())
    return [
        Compilation(
            Path(entry["directory"], entry["file"]).resolve(),
            Path(entry["directory"]),
            tuple(shlex.split(entry["command"])),
        )
        for entry in entries
    ]
