"""Times Ozaki's and exact products against cuBLAS's own arithmetic: python bench/python/fp64.py [PART OF A CASE'S NAME]

Errors are against exact dot products of a grid of 256 rows and columns, which share no code with the residues. Exit
status: 0; 1 for a wrong result, a void run or a drop-in that does not help; 2 for bad input.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from method import report, sample_of

import tegula

Operands = tuple[torch.Tensor, torch.Tensor]

UNCHANGED_PROGRAM = """
import time, torch
a = torch.randn(8192, 8192, dtype=torch.float64, device="cuda")
for count in (10, 40):
    start = time.perf_counter()
    for _ in range(count):
        (a @ a)[0, 0].item()
print((time.perf_counter() - start) / count)
"""


class Case(NamedTuple):
    name: str
    make: Callable[[], Operands]
    options: dict[str, Any]
    peer: Callable[..., torch.Tensor] = torch.mm


def normal(m: int, n: int = 0, k: int = 0, dtype: torch.dtype = torch.float64) -> Operands:
    return torch.randn(m, k or m, dtype=dtype, device="cuda"), torch.randn(k or m, n or m, dtype=dtype, device="cuda")


def integers(side: int) -> Operands:
    a, b = normal(side)
    return (a * 1000).round(), (b * 1000).round()


def orthogonal(side: int) -> Operands:
    q = torch.linalg.qr(normal(side)[0]).Q
    return q.T, q


def graded(side: int) -> Operands:
    """Each line's small numbers meet the other's large ones, so no guard can prove it."""
    a, b = normal(side)
    scale = 2.0 ** torch.linspace(-100, 100, side, dtype=torch.float64, device="cuda")
    return a * scale, b / scale[:, None]


def cases() -> Iterator[Case]:
    for side in (4096, 8192, 16384):
        yield Case(f"ozaki, float64, {side}", partial(normal, side), {"method": "ozaki"})
    for dtype in (torch.complex128, torch.float32):
        yield Case(f"ozaki, {str(dtype)[6:]}, 8192", partial(normal, 8192, dtype=dtype), {"method": "ozaki"})
    yield Case("ozaki in FP8, float64, 8192", partial(normal, 8192), {"method": "ozaki", "kernel": "ozaki_fp8_sm90"})
    for make in (normal, integers, orthogonal):
        yield Case(f"exact, {make.__name__}, 8192", partial(make, 8192), {"method": "exact"})
    native = partial(tegula.matmul, method="native")
    for side in (3072, 3840, 4096, 8192):
        yield Case(f"auto against our native, graded, {side}", partial(graded, side), {}, native)
    for shape in ((2048, 2048, 2048), (3072, 3072, 3072), (4096, 4096, 512), (4096, 512, 4096), (16384, 16384, 1024)):
        yield Case(f"auto against our native, {'x'.join(map(str, shape))}", partial(normal, *shape), {}, native)


def judge(case: Case, a: torch.Tensor, b: torch.Tensor) -> tuple[bool, str]:
    """Whether it keeps its promise on the grid, and its errors there over the peer's."""
    rows, cols = (torch.randperm(length, device="cuda")[:256] for length in (len(a), b.shape[1]))
    x, y = a[rows], b[:, cols]
    dots = "exact_complex" if a.is_complex() else "exact_rows"
    ours, theirs = (one(a, b)[rows][:, cols] for one in (partial(tegula.matmul, **case.options), case.peer))
    if case.options.get("method") == "exact":
        return torch.equal(ours, tegula.matmul(x, y, method="exact", kernel=dots)), "exact"
    mine, other = (tegula.matmul(x, y, out=one, beta=-1, method="exact", kernel=dots).abs() for one in (ours, theirs))
    bound = (len(y) + 2) * torch.finfo(a.dtype).eps / 2 * (x.abs() @ y.abs())
    errors = (
        f"median error {mine.median() / other.median():.2f} and largest {mine.max() / other.max():.2f} of the peer's"
    )
    return bool((mine <= bound).all()), errors


def time_the_drop_in() -> bool:
    """Whether it has taken the calls, and made them faster."""
    library = Path(tegula.__file__).with_name("lib") / "libtegula_blas.so"
    runs = [
        subprocess.run(
            [sys.executable, "-c", UNCHANGED_PROGRAM], env=os.environ | more, capture_output=True, text=True, check=True
        )
        for more in ({}, {"LD_PRELOAD": str(library), "TEGULA_LOG": "1"})
    ]
    without, under = (float(run.stdout) for run in runs)
    taken = runs[1].stderr.count("ozaki")
    times = f"{1e6 * under:.0f} us, and {1e6 * without:.0f} us without it"
    print(f"the drop-in, under PyTorch at 8192: {times}; {taken} calls taken")
    return taken > 0 and under < without


def main() -> int:
    if len(sys.argv) > 2 or not torch.cuda.is_available():
        print(__doc__, file=sys.stderr)
        return 2
    wanted = "".join(sys.argv[1:])
    torch.manual_seed(0)
    status = 0
    for case in cases():
        if wanted not in case.name:
            continue
        a, b = case.make()
        is_right, errors = judge(case, a, b)
        print(f"{case.name}: {tegula.explain(tegula.matmul, a, b, **case.options).kernel}; {errors}")
        if not is_right:
            print(f"{case.name}: the result is WRONG")
        ours, peer = partial(tegula.matmul, a, b, **case.options), partial(case.peer, a, b)
        status |= not (is_right and report(case.name, sample_of(ours), sample_of(peer)))
    if wanted in "the drop-in":
        status |= not time_the_drop_in()
    return status


if __name__ == "__main__":
    sys.exit(main())
