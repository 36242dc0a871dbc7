"""Times the exact operations against inexact peers: python bench/python/exact.py {cpu|cuda} [PART OF A CASE'S NAME]

All is float64, with operands of 1 GB or more. On a GPU it needs CuPy, whose sum is CUB's. Each result is first compared
with the peer's, and on a GPU bit for bit with the CPU's. Exit status: 0; 1 for a wrong result or a void run; 2 for bad
input.
"""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from method import Sample, report, sample_of

import tegula

COUNT = 1 << 27


class Case(NamedTuple):
    ours: Callable[..., Any]
    operands: tuple[Any, ...]
    peer: Callable[..., Any]
    is_same_work: bool = True


def normal(*shape: int, orders: int = 0) -> torch.Tensor:
    x = torch.randn(shape, dtype=torch.float64, device="cuda")
    return x * 2.0 ** torch.randint_like(x, -orders, orders + 1) if orders else x


def cub_sum(x: torch.Tensor) -> Any:
    return importlib.import_module("cupy").from_dlpack(x).sum()


def sparse_case(lengths: torch.Tensor, columns: torch.Tensor, orders: int = 0) -> Case:
    starts, side = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]), len(lengths)
    matrix = torch.sparse_csr_tensor(starts.int(), columns.int(), normal(len(columns), orders=orders), (side, side))
    return Case(tegula.spmv, (matrix, normal(side)), torch.mv)


def grid_case(side: int = 150, orders: int = 0) -> Case:
    at = torch.cartesian_prod(*[torch.arange(side, device="cuda")] * 3)[:, None]
    near = at + torch.cartesian_prod(*[torch.arange(-1, 2, device="cuda")] * 3)
    inside = ((near >= 0) & (near < side)).all(-1)
    return sparse_case(inside.sum(1), ((near[..., 0] * side + near[..., 1]) * side + near[..., 2])[inside], orders)


def power_law_case(side: int = 1 << 22) -> Case:
    """One row in n has over 4·n^0.9 entries, in random columns."""
    lengths = (4 * torch.rand(side, dtype=torch.float64, device="cuda") ** -0.9).clamp(max=side).long()
    rows = torch.repeat_interleave(lengths)
    return sparse_case(lengths, (rows * side + torch.randint_like(rows, side)).sort().values % side)


def stencil_case() -> Case:
    steps = torch.cartesian_prod(*[torch.arange(-1, 2, device="cuda")] * 3).abs().sum(1).reshape(3, 3, 3)
    return Case(tegula.stencil, (normal(512, 512, 512), normal(3, 3, 3) * (steps <= 1)), lambda x, _: x.clone(), False)


def gpu_cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    def sum_case(orders: int) -> Case:
        return Case(tegula.sum, (normal(COUNT, orders=orders),), cub_sum)

    def dot_case(orders: int) -> Case:
        return Case(tegula.dot, (normal(COUNT, orders=orders), normal(COUNT, orders=orders)), torch.dot)

    for data, orders in (("normal", 0), ("spread", 300)):
        yield f"sum, {data}", partial(sum_case, orders)
        yield f"dot, {data}", partial(dot_case, orders)
    gemv = partial(tegula.matmul, method="exact")
    yield "gemv, by rows", lambda: Case(gemv, (normal(16384, 16384), normal(16384)), torch.mv)
    yield "gemv, by columns", lambda: Case(gemv, (normal(16384, 16384).T, normal(16384)), torch.mv)
    yield "spmv, 27 points", grid_case
    yield "spmv, 27 points, spread", partial(grid_case, orders=300)
    yield "spmv, power law", power_law_case
    yield "stencil, 7 points, against a copy", stencil_case


def cpu_cases() -> Iterator[tuple[str, Callable[[], Case]]]:
    tegula.configure(threads=1)
    yield "sum, one thread", lambda: Case(tegula.sum, (np.random.default_rng(0).standard_normal(COUNT),), np.sum)


def is_right(case: Case) -> bool:
    found = torch.as_tensor(case.ours(*case.operands))
    if found.is_cuda and not torch.equal(found.cpu(), case.ours(*(one.cpu() for one in case.operands))):
        return False
    if not case.is_same_work:
        return True
    # Rounding errors of either sign grow as the root of their number, and this leaves room for 2^13 of them.
    theirs = torch.as_tensor(case.peer(*case.operands), device=found.device)
    return bool((found - theirs).norm() <= 2**-40 * found.norm())


def host_sample(launch: Callable[[], object]) -> Sample:
    def sample() -> float:
        start = time.perf_counter()
        launch()
        return time.perf_counter() - start

    return sample


def main() -> int:
    device, wanted, *more = [*sys.argv[1:], "", ""]
    if len(more) > 2 or device not in ("cpu", "cuda") or (device == "cuda" and not torch.cuda.is_available()):
        print(__doc__, file=sys.stderr)
        return 2
    torch.manual_seed(0)
    status = 0
    for name, make in cpu_cases() if device == "cpu" else gpu_cases():
        if wanted not in name:
            continue
        case = make()
        if not is_right(case):
            print(f"{name}: the result is WRONG")
            status = 1
            continue
        sampled = host_sample if device == "cpu" else sample_of
        ours, peer = (sampled(partial(one, *case.operands)) for one in (case.ours, case.peer))
        status |= not report(name, ours, peer)
    return status


if __name__ == "__main__":
    sys.exit(main())
