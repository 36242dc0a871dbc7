"""The picture of `tegula model fp64 --json`: for each chip, each way's projected time beside the memory's roof."""

from dataclasses import dataclass
from typing import Any

_MOST_BARS = 200
_COLOURS = {"memory": "#3a6b8c", "fp64": "#b5542f", "matrix units": "#6b8c3a", "integer pipes": "#8c7a3a"}
_BOUNDS = {"memory": "memory", "fp64": "fp64", "fp64-matrix": "fp64", "int8": "matrix units", "fp8": "matrix units"}


@dataclass(frozen=True)
class Bar:
    way: str
    milliseconds: float
    bound: str


@dataclass(frozen=True)
class Chip:
    name: str
    roof: float
    best: str
    bars: list[Bar]


@dataclass(frozen=True)
class Projection:
    title: str
    chips: list[Chip]

    @classmethod
    def of(cls, report: Any) -> "Projection":
        chips = []
        for chip in report["chips"]:
            bars = [
                Bar(str(one["name"]), 1e3 * one["seconds"], _BOUNDS.get(one["bound"], "integer pipes"))
                for one in chip["ways"]
            ]
            chips.append(Chip(str(chip["name"]), 1e3 * chip["roof_seconds"], str(chip["best"]), bars))
        if not all(chip.bars for chip in chips) or not 0 < sum(len(chip.bars) for chip in chips) <= _MOST_BARS:
            raise ValueError(f"a picture takes from 1 to {_MOST_BARS} ways, and at least one for each chip")
        if not all(0 < time < 1e30 for chip in chips for time in (chip.roof, *(bar.milliseconds for bar in chip.bars))):
            raise ValueError("its times are not all positive numbers")
        return cls(f"{report['operation']} with a side of {report['side']}: projected, not measured", chips)

    def draw(self, figure: Any) -> None:
        from matplotlib.patches import Patch

        across = min(len(self.chips), 3)
        down = -(-len(self.chips) // across)
        figure.set_size_inches(2.5 * across + 3, down * (0.25 * len(self.chips[0].bars) + 0.6) + 1)
        panels = list(figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat)
        for panel in panels[len(self.chips) :]:
            panel.set_visible(False)
        for panel, chip in zip(panels, self.chips, strict=False):
            for place, bar in enumerate(chip.bars):
                panel.barh(place, bar.milliseconds, height=0.7, color=_COLOURS[bar.bound])
                label = f" {bar.milliseconds:.{3 if bar.milliseconds < 999 else 4}g}"
                panel.text(
                    bar.milliseconds, place, label, va="center", fontweight="bold" if bar.way == chip.best else "normal"
                )
            panel.axvline(chip.roof, color="black", linewidth=0.8, linestyle="--")
            panel.set_yticks(range(len(chip.bars)), [bar.way for bar in chip.bars])
            panel.set_ylim(len(chip.bars) - 0.5, -0.5)
            panel.set_title(chip.name, loc="left", fontsize=9, fontweight="bold")
            panel.spines[["top", "right"]].set_visible(False)
        longest = max(bar.milliseconds for chip in self.chips for bar in chip.bars)
        panels[0].set(xscale="log", xlim=(min(chip.roof for chip in self.chips) / 2, 4 * longest))
        panels[0].xaxis.set_major_formatter("{x:g}")
        panels[0].tick_params(which="minor", labelbottom=False)
        figure.suptitle(f"{self.title}. In ms; the dashes are the memory's roof.", fontsize=9, fontweight="bold")
        keys = [Patch(color=colour, label=f"bound by {bound}") for bound, colour in _COLOURS.items()]
        figure.legend(handles=keys, loc="outside lower center", ncols=across + 1, frameon=False)
