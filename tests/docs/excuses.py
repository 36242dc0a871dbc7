"""The parts of the pages that test_examples.py does not run as they stand."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Excuse:
    start: str  # a pattern for the beginning of a command, or of a block that is no program
    reason: str
    covered_by: str | None = None


INSTALL_TEST = "tests/package/install_test.sh"
EXCUSES = [
    Excuse("make run$", "it builds the library anew; its tour is among the examples' tests", INSTALL_TEST),
    Excuse("make test$", "it is what runs this test"),
    Excuse("make bench|tegula-bench |for t in .*; do tegula-bench ", "it times a GPU for minutes"),
    Excuse(r"pip install \. torch && python bench/python/apple.py$", "it needs a Mac"),
    Excuse(r"pip install \.$", "it installs", "tests/python/test_install.py"),
    Excuse(r"cmake -S \. -B build/release ", "it builds the library anew, and installs", INSTALL_TEST),
    Excuse("cmake -S examples |ctest --test-dir build/examples$", "it builds every example", INSTALL_TEST),
    Excuse("TEGULA_REWRITE_SURFACE=1 ", "it rewrites files of the checkout", "tests/surface/test_surface.py"),
    Excuse(r"2_tiles.cu:\d+: race", "it is the report of a planted race", INSTALL_TEST),
    Excuse("tegula-tuning 1", "it is a file", "tests/stored/test_stored_formats.py"),
    Excuse("peak · ", "it is a formula", "tests/model/pipeline_test.cpp"),
]

# Sizes for a GPU, which would take a CPU minutes.
SMALLER = {"tune 512x4096x4096 16x14336x4096": "tune 32x64x64"}
