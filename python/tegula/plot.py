"""Draws the JSON of `tegula-bench` or `tegula model fp64`: python -m tegula.plot RESULTS.json [-o PICTURE]."""

import argparse
import io
import json
import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._plot_fp64 import Projection

__all__: list[str] = []

_MOST_BYTES = 16 * 2**20
_MOST_ROWS = 500
_MOST_PANELS = 32
_COLOURS = ("#b5542f", "#3a6b8c")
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


@dataclass(frozen=True)
class _Point:
    """Of `tegula-bench pipeline`. Rates are in TFLOP/s."""

    side: int
    tile: str
    maker: str
    stages: int
    blocks: int
    padded: bool
    rate: float
    predicted: float

    def __post_init__(self) -> None:
        if not all(0 < number < 1e6 for number in (self.rate, self.predicted, self.stages)):
            raise ValueError(f"the figures of {self.maker}'s {self.tile} are no measurements")


@dataclass(frozen=True)
class _Study:
    title: str
    points: list[_Point]

    def panels(self) -> tuple[list[str], list[int]]:
        return sorted({point.tile for point in self.points}), sorted({point.side for point in self.points})


def _study_of(study: Any) -> _Study:
    points = []
    for one in study["points"]:
        side, tile = int(one["side"]), "×".join(map(str, one["tile"]))
        rate, predicted = (2 * side**3 / one[key] / 1e12 for key in ("seconds", "extended_seconds"))
        kernel = str(one["maker"]), int(one["stages"]), int(one["blocks"]), one["padding_bytes"] > 0
        points.append(_Point(side, tile, *kernel, rate, predicted))
    found = _Study(f"pipeline: {study['device']}, f16 to f32; the model is fitted at {study['fitted_side']}³", points)
    tiles, sides = found.panels()
    if not 0 < (count := len(tiles) * len(sides)) <= _MOST_PANELS:
        raise ValueError(f"its study has {count} pairs of tile and size, and a picture takes from 1 to {_MOST_PANELS}")
    return found


def _suite_of(suite: Any) -> _Suite:
    rows = []
    for one in suite["figures"]:
        lower, upper = one["quartiles"]
        rows.append(_Row(str(one["case"]), one["ratio"], lower, upper, one["operations"] / one["seconds"] / 1e12))
    void = " (VOID)" if suite["void"] else " (short samples)" if suite.get("quick") else ""
    return _Suite(f"{suite['suite']}: {suite['device']}, against {suite['peer']}{void}", rows)


def _read(path: Path) -> Callable[[Any], None]:
    """Gives the function that draws it on a figure."""
    with path.open("rb") as file:
        text = file.read(_MOST_BYTES + 1)
    if len(text) > _MOST_BYTES:
        raise ValueError("it is larger than 16 MiB")
    try:
        results = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    if not isinstance(results, dict) or results.get("format") not in ("tegula-bench", "tegula-model-fp64"):
        raise ValueError("it is not from tegula-bench --json, nor from tegula model fp64 --json")
    if results.get("format_version") != 1:
        raise ValueError(f"its format_version is {results.get('format_version')}, and this Tegula reads 1")
    try:
        if results["format"] == "tegula-model-fp64":
            return Projection.of(results).draw
        suites = [suite for suite in map(_suite_of, results["suites"]) if suite.rows]
        study = _study_of(results["pipeline"]) if "pipeline" in results else None
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from None
    except (TypeError, ArithmeticError) as error:
        raise ValueError(f"it is damaged: {error}") from None
    if not (0 if study else 1) <= (count := sum(len(suite.rows) for suite in suites)) <= _MOST_ROWS:
        raise ValueError(f"it has {count} figures, and a picture takes from 1 to {_MOST_ROWS}")
    return lambda figure: _draw_results(figure, suites, study)


def _draw_study(figure: Any, study: _Study) -> None:
    tiles, sides = study.panels()
    panels = figure.subplots(len(tiles), len(sides), sharex="row", sharey=True, squeeze=False)
    makers = list(dict.fromkeys(point.maker for point in study.points))
    lines: dict[tuple[str, int, str, int], list[_Point]] = {}
    for point in sorted(study.points, key=lambda point: point.stages):
        lines.setdefault((point.tile, point.side, point.maker, point.blocks), []).append(point)
    legend = {}
    for (tile, side, maker, blocks), points in lines.items():
        panel = panels[tiles.index(tile), sides.index(side)]
        colour = _COLOURS[makers.index(maker) % len(_COLOURS)]
        style = {"color": colour, "marker": "s" if blocks > 1 else "o", "markersize": 4, "linestyle": ""}
        for padded in (False, True):
            if some := [(point.stages, point.rate) for point in points if point.padded == padded]:
                label = f"{maker}, {blocks} block{'s' * (blocks > 1)}{', by padding' * padded}"
                [legend[label]] = panel.plot(*zip(*some, strict=True), fillstyle="none" if padded else "full", **style)
        model = [(point.stages, point.predicted) for point in points]
        [legend[f"{maker}, predicted"]] = panel.plot(*zip(*model, strict=True), color=colour, linewidth=0.7)
        panel.set_title(f"{tile} tiles, {side}³", fontsize=9)
        panel.locator_params("x", integer=True, nbins=7)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0, 0].set_ylim(bottom=0)
    for panel in panels[-1]:
        panel.set_xlabel("stages")
    for panel in panels[:, 0]:
        panel.set_ylabel("TFLOP/s")
    figure.suptitle(study.title, fontsize=9, fontweight="bold")
    labels = sorted(legend)
    figure.legend([legend[label] for label in labels], labels, loc="outside lower center", ncols=4, frameon=False)


def _draw_suites(figure: Any, suites: list[_Suite]) -> None:
    heights = [len(suite.rows) for suite in suites]
    panels = figure.subplots(len(suites), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    end = max(1, *(max(row.ratio, row.upper) for suite in suites for row in suite.rows))
    for panel, suite in zip(panels, suites, strict=True):
        for place, row in enumerate(suite.rows):
            panel.barh(place, row.ratio, height=0.7, color=_COLOURS[0])
            panel.plot([row.lower, row.upper], [place, place], color="black", linewidth=1)
            panel.text(
                1.02 * end, place, f"{row.ratio:.2f}   {row.rate:.{3 if row.rate < 999 else 4}g} TFLOP/s", va="center"
            )
        panel.axvline(1, color="black", linewidth=0.8, linestyle="--")
        panel.set_yticks(range(len(suite.rows)), [row.case for row in suite.rows])
        panel.set_ylim(len(suite.rows) - 0.5, -0.5)
        panel.set_title(suite.title, loc="left", fontsize=9, fontweight="bold")
        panel.tick_params(length=0)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[-1].set_xticks([tick for tick in panels[-1].get_xticks() if 0 <= tick <= end])
    panels[-1].set_xlim(0, 1.3 * end)
    panels[-1].set_xlabel("Tegula's speed over the peer's: the median, and its quartiles")


def _draw_results(figure: Any, suites: list[_Suite], study: _Study | None) -> None:
    heights = [2.2 * len(study.panels()[0]) + 1] if study else []
    heights += [sum(0.27 * len(suite.rows) + 0.4 for suite in suites) + 0.55] if suites else []
    figure.set_size_inches(9 if study else 8, sum(heights))
    parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    if study:
        _draw_study(parts[0], study)
    if suites:
        _draw_suites(parts[-1], suites)


def _picture(draw: Callable[[Any], None], kind: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"font.size": 9, "text.parse_math": False})
    figure = Figure(dpi=120, layout="constrained")
    draw(figure)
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
    parser = argparse.ArgumentParser(prog="python -m tegula.plot", description="Draws measurements or projections.")
    parser.add_argument(
        "results", type=Path, metavar="RESULTS.json", help="from tegula-bench or tegula model fp64, by --json"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PICTURE", help=".png, .svg or .pdf (default: RESULTS.png)"
    )
    options = parser.parse_args()
    path = options.results
    try:
        draw = _read(path)
        path = options.output or path.with_suffix(".png")
        if (kind := path.suffix.lower()[1:]) not in _FORMATS:
            raise ValueError("a picture's name must end in .png, .svg or .pdf")
        _replace(path.resolve(), _picture(draw, kind))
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
