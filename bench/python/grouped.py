"""Times `grouped_matmul` against `torch._grouped_mm` on cuda:0: python bench/python/grouped.py [RESULTS.json]

16384 rows of bfloat16 in 8 and in 64 uneven groups, with n = k = 4096 and each group's weights stored n×k. The JSON is
as tegula-bench's. Exit status: 0; 1 for a wrong result or a void run; 2 for bad input.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from method import PAIRS, is_void, sample_of, take_turns

import tegula

ROWS = 16384
SIDE = 4096


def uneven_ends(groups: int) -> torch.Tensor:
    """Cuts at uniformly random rows, so that the sizes are about exponential."""
    cuts = torch.randint(ROWS, (groups - 1,), generator=torch.Generator().manual_seed(groups)).sort().values
    return torch.cat([cuts, torch.tensor([ROWS])]).to(torch.int32)


def is_right(launch: Callable[[], torch.Tensor], a: torch.Tensor, b: torch.Tensor, ends: list[int]) -> bool:
    """Against float64. Each group is within one rounding to bfloat16, and the truncations of k/8 partial sums."""
    # The result will take this block of PyTorch's cache.
    torch.full((ROWS, SIDE), torch.nan, dtype=a.dtype, device=a.device)
    out = launch()
    for weights, first, end in zip(b, [0, *ends[:-1]], ends, strict=True):
        exact = a[first:end].double() @ weights.double()
        if not (out[first:end] - exact).norm() <= (2**-8 + SIDE / 8 * 2**-23) * exact.norm():
            return False
    return True


def figure_of(groups: int) -> tuple[dict[str, Any], float]:
    """And the peer against itself."""
    a = torch.randn(ROWS, SIDE, device="cuda", dtype=torch.bfloat16)
    b = torch.randn(groups, SIDE, SIDE, device="cuda", dtype=torch.bfloat16).mT
    ends = uneven_ends(groups).cuda()
    launches = {
        "tegula": lambda: tegula.grouped_matmul(a, b, ends),
        "torch._grouped_mm": lambda: torch._grouped_mm(a, b, offs=ends),
    }
    for name, launch in launches.items():
        if not is_right(launch, a, b, ends.tolist()):
            raise SystemExit(f"{groups} groups: the result of {name} is wrong")
    ours, peer = map(sample_of, launches.values())
    taken = take_turns(ours, peer)
    figure = {
        "case": f"{groups} groups of {ROWS}x{SIDE}x{SIDE} bf16",
        "kernel": tegula.explain(tegula.grouped_matmul, a, b, ends).kernel,
        "peer_kernel": "torch._grouped_mm",
        "operations": 2 * ROWS * SIDE * SIDE,
        "seconds": taken.ours,
        "peer_seconds": taken.peer,
        "ratio": taken.ratio,
        "quartiles": taken.quartiles,
        "pairs": PAIRS,
    }
    print(
        f"{figure['case']}: {1e6 * taken.ours:.1f} us by {figure['kernel']}, the peer {1e6 * taken.peer:.1f} us; "
        f"ratio {taken.ratio:.3f} ({taken.quartiles[0]:.3f}-{taken.quartiles[1]:.3f})"
    )
    return figure, take_turns(peer, peer).ratio


def main() -> int:
    if len(sys.argv) > 2 or not all(path.endswith(".json") for path in sys.argv[1:]) or not torch.cuda.is_available():
        print(__doc__, file=sys.stderr)
        return 2
    torch.manual_seed(0)
    device, peer = torch.cuda.get_device_name(), f"PyTorch {torch.__version__}"
    print(f"on {device}, against {peer}")
    figures, steadiness = zip(*map(figure_of, (8, 64)), strict=True)
    itself = max(steadiness, key=lambda ratio: abs(ratio - 1))
    ratios = [figure["ratio"] for figure in figures]
    mean, void = statistics.geometric_mean(ratios), is_void(itself)
    print(f"geometric mean {mean:.3f}; the peer against itself {itself:.3f}{': this run is VOID' if void else ''}")
    suite = {"suite": "grouped", "device": device, "peer": peer, "geometric_mean": mean, "worst": min(ratios)}
    suite |= {"peer_against_itself": itself, "void": void, "figures": figures}
    for path in sys.argv[1:]:
        results = {"format": "tegula-bench", "format_version": 1, "tegula": tegula.__version__, "suites": [suite]}
        Path(path).write_text(json.dumps(results, indent=2) + "\n")
    return 1 if void else 0


if __name__ == "__main__":
    sys.exit(main())
