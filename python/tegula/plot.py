"""Draws the results of `tegula-bench --json`: python -m tegula.plot RESULTS.json [-o PICTURE]."""

import argparse
import io
import json
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

__all__: list[str] = []

_MOST_BYTES = 16 * 2**20
_MOST_ROWS = 500
_FORMATS = ("png", "svg", "pdf")


@dataclass(frozen=True)
class _Row:
    case: str
    ratio: float
    lower: float
    upper: float
    rate: float  # in TFLOP/s

    def __post_init__(self) -> None:
        if not all(0 < number < 1e6 for number in (self.ratio, self.lower, self.upper)) or not math.isfinite(self.rate):
            raise ValueError(f"the figures of '{self.case}' are no measurements")


@dataclass(frozen=True)
class _Suite:
    title: str
    rows: list[_Row]


def _suite_of(suite: Any) -> _Suite:
    rows = []
    for one in suite["figures"]:
        lower, upper = one["quartiles"]
        rows.append(_Row(str(one["case"]), one["ratio"], lower, upper, one["operations"] / one["seconds"] / 1e12))
    void = " (VOID)" if suite["void"] else ""
    return _Suite(f"{suite['suite']}: {suite['device']}, against {suite['peer']}{void}", rows)


def _read(path: Path) -> list[_Suite]:
    with path.open("rb") as file:
        text = file.read(_MOST_BYTES + 1)
    if len(text) > _MOST_BYTES:
        raise ValueError("it is larger than 16 MiB")
    try:
        results = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    if not isinstance(results, dict) or results.get("format") != "tegula-bench":
        raise ValueError("it is not from tegula-bench --json")
    if results.get("format_version") != 1:
        raise ValueError(f"its format_version is {results.get('format_version')}, and this Tegula reads 1")
    try:
        suites = [suite for suite in map(_suite_of, results["suites"]) if suite.rows]
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from None
    except (TypeError, ArithmeticError) as error:
        raise ValueError(f"it is damaged: {error}") from None
    if not 0 < (count := sum(len(suite.rows) for suite in suites)) <= _MOST_ROWS:
        raise ValueError(f"it has {count} figures, and a picture takes from 1 to {_MOST_ROWS}")
    return suites


def _draw(suites: list[_Suite], kind: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"font.size": 9, "text.parse_math": False})
    heights = [len(suite.rows) for suite in suites]
    figure = Figure(figsize=(8, 0.27 * sum(heights) + 0.4 * len(suites) + 0.55), dpi=120, layout="constrained")
    panels = figure.subplots(len(suites), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    end = max(1, *(max(row.ratio, row.upper) for suite in suites for row in suite.rows))
    for panel, suite in zip(panels, suites, strict=True):
        for place, row in enumerate(suite.rows):
            panel.barh(place, row.ratio, height=0.7, color="#b5542f")
            panel.plot([row.lower, row.upper], [place, place], color="black", linewidth=1)
            panel.text(1.02 * end, place, f"{row.ratio:.2f}   {row.rate:.3g} TFLOP/s", va="center")
        panel.axvline(1, color="black", linewidth=0.8, linestyle="--")
        panel.set_yticks(range(len(suite.rows)), [row.case for row in suite.rows])
        panel.set_ylim(len(suite.rows) - 0.5, -0.5)
        panel.set_title(suite.title, loc="left", fontsize=9, fontweight="bold")
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[-1].set_xticks([tick for tick in panels[-1].get_xticks() if 0 <= tick <= end])
    panels[-1].set_xlim(0, 1.3 * end)
    panels[-1].set_xlabel("Tegula's speed over the peer's: the median, and its quartiles")
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()


def _replace(path: Path, contents: bytes) -> None:
    """Whole, or not at all."""
    partial = path.with_name(f".tegula-{os.getpid()}")
    try:
        partial.write_bytes(contents)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tegula.plot", description="Draws the results of tegula-bench.")
    parser.add_argument("results", type=Path, metavar="RESULTS.json", help="from tegula-bench --json")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PICTURE", help=".png, .svg or .pdf (default: RESULTS.png)"
    )
    options = parser.parse_args()
    path = options.results
    try:
        suites = _read(path)
        path = options.output or path.with_suffix(".png")
        if (kind := path.suffix.lower()[1:]) not in _FORMATS:
            raise ValueError("a picture's name must end in .png, .svg or .pdf")
        _replace(path.resolve(), _draw(suites, kind))
    except ImportError:
        print("tegula.plot: it needs matplotlib; pip install 'tegula[plot]'", file=sys.stderr)
    except (OSError, ValueError) as error:
        print(f"tegula.plot: {path}: {getattr(error, 'strerror', None) or error}", file=sys.stderr)
    else:
        print(path)
        return 0
    return 2


if __name__ == "__main__":
    sys.exit(_main())
