"""How two things are timed against each other from Python. docs/benchmark.md gives the reasons."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import torch

PAIRS = 31
SAMPLE_SECONDS = 0.02

Sample = Callable[[], float]
"""Runs some launches, and gives the seconds for one."""


class Comparison(NamedTuple):
    ours: float
    peer: float
    ratio: float
    """Our speed over the peer's: the median of the pairs."""
    quartiles: tuple[float, float]


def take_turns(ours: Sample, peer: Sample, *, quick: bool = False) -> Comparison:
    """Half a second of load, then pairs of samples which swap who goes first. A quick ratio is not to be published."""
    warm_until = time.monotonic() + (0 if quick else 0.5)
    while time.monotonic() < warm_until:
        ours()
        peer()
    pairs = [(ours(), peer()) if turn % 2 == 0 else (peer(), ours())[::-1] for turn in range(3 if quick else PAIRS)]
    mine, theirs = zip(*pairs, strict=True)
    lower, ratio, upper = statistics.quantiles((b / a for a, b in pairs), method="inclusive")
    return Comparison(statistics.median(mine), statistics.median(theirs), ratio, (lower, upper))


def is_void(peer_against_itself: float) -> bool:
    """Whether a run was too unsteady for its ratios to count."""
    return not 0.98 <= peer_against_itself <= 1.02


def report(name: str, ours: Sample, peer: Sample) -> bool:
    """Prints a comparison, and gives False if it is void."""
    taken, itself = take_turns(ours, peer), take_turns(peer, peer).ratio
    print(
        f"{name}: {1e6 * taken.ours:.1f} us, the peer {1e6 * taken.peer:.1f} us; ratio {taken.ratio:.3f} "
        f"({taken.quartiles[0]:.3f}-{taken.quartiles[1]:.3f}); the peer against itself {itself:.3f}"
        f"{': VOID' if is_void(itself) else ''}",
        flush=True,
    )
    return not is_void(itself)


def device_time(repeat: Callable[[int], object], count: int) -> Sample:
    def sample() -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        # The clock starts behind one more launch, so that the GPU does not wait for the first.
        repeat(1)
        start.record()
        repeat(count)
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000 / count

    return sample


def sample_of(launch: Callable[[], object], seconds: float = SAMPLE_SECONDS) -> Sample:
    """About 20 ms of launches back to back, each of which must take longer than the host needs to queue it."""

    def repeat(count: int) -> None:
        for _ in range(count):
            launch()

    return device_time(repeat, max(1, round(seconds / device_time(repeat, 3)())))


def replayed_sample_of(launch: Callable[[], object], seconds: float = SAMPLE_SECONDS) -> Sample:
    """The same for launches of any length, replayed from a graph."""
    count = 20
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(count):
            launch()
    replays = sample_of(graph.replay, seconds)
    return lambda: replays() / count
