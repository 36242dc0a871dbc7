"""Times products that no suite has against PyTorch's, on cuda:0: python bench/python/everyday.py [--quick] [NAME...]

They are batches, layers with their gradients, 8-bit weights, and float32 and float64 of other shapes than a large cube.
A NAME is a part of the names of the cases to run. Exit status: 0; 1 for a wrong result or a void run; 2 for bad input.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from method import SAMPLE_SECONDS, is_void, replayed_sample_of, take_turns
from torch.nn import functional

import tegula

ACTIVATIONS: dict[str | None, Callable[[torch.Tensor], torch.Tensor]] = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "silu": functional.silu,
}


class Case(NamedTuple):
    ours: Callable[[], torch.Tensor]
    peer: Callable[[], torch.Tensor]
    exact: torch.Tensor
    kernel: str
    k: int


Row = tuple[str, tuple[int, ...], Callable[[tuple[int, ...]], Case]]


def operands(shape: tuple[int, ...], dtype: torch.dtype, orders: str) -> tuple[torch.Tensor, torch.Tensor]:
    """`orders` names the axes that a and b run along."""
    *batch, m, n, k = shape

    def normal(rows: int, cols: int, along_rows: bool) -> torch.Tensor:
        x = torch.randn(*batch, rows, cols, device="cuda").to(dtype)
        return x if along_rows else x.mT.contiguous().mT

    return normal(m, k, orders[0] == "k"), normal(k, n, orders[1] == "n")


def product(shape: tuple[int, ...], dtype: torch.dtype, orders: str) -> Case:
    a, b = operands(shape, dtype, orders)
    kernel = tegula.explain(tegula.matmul, a, b).kernel
    return Case(lambda: tegula.matmul(a, b), lambda: a @ b, a.double() @ b.double(), kernel, shape[-1])


def layer(shape: tuple[int, ...], activation: str | None) -> Case:
    """PyTorch fuses the bias, and `relu`."""
    a, b = operands(shape, torch.bfloat16, "kk")
    bias = torch.randn(shape[1], device="cuda", dtype=a.dtype)
    activate = ACTIVATIONS[activation]

    def peer() -> torch.Tensor:
        return torch._addmm_activation(bias, a, b) if activation == "relu" else activate(torch.addmm(bias, a, b))

    kernel = tegula.explain(tegula.matmul, a, b, bias=bias, activation=activation).kernel
    exact = activate(a.double() @ b.double() + bias)
    return Case(lambda: tegula.matmul(a, b, bias=bias, activation=activation), peer, exact, kernel, shape[-1])


def residual(shape: tuple[int, ...]) -> Case:
    """Each call adds to the last, so only the first can be checked."""
    a, b = operands(shape, torch.bfloat16, "kk")
    ours = torch.randn(shape[:2], device="cuda", dtype=a.dtype)
    theirs = ours.clone()
    kernel = tegula.explain(tegula.matmul, a, b, out=ours, beta=1).kernel
    exact = a.double() @ b.double() + ours
    return Case(lambda: tegula.matmul(a, b, out=ours, beta=1), lambda: theirs.addmm_(a, b), exact, kernel, shape[-1])


def narrow_weights(shape: tuple[int, ...], dtype: torch.dtype) -> Case:
    """PyTorch widens them first."""
    a, b = operands(shape, torch.bfloat16, "kk")
    b = (8 * b).to(dtype)
    kernel = tegula.explain(tegula.matmul, a, b).kernel
    return Case(lambda: tegula.matmul(a, b), lambda: a @ b.to(a.dtype), a.double() @ b.double(), kernel, shape[-1])


def cases() -> Iterator[Row]:
    def products(kind: str, dtype: torch.dtype, *rows: tuple[tuple[int, ...], str]) -> Iterator[Row]:
        return ((f"{kind}, {orders}", shape, partial(product, dtype=dtype, orders=orders)) for shape, orders in rows)

    yield from products(
        "batch",
        torch.bfloat16,
        ((96, 1024, 1024, 64), "kk"),
        ((96, 1024, 64, 1024), "kn"),
        ((256, 1, 2048, 128), "kk"),
        ((256, 1, 128, 2048), "kn"),
        ((384, 197, 197, 64), "kk"),
        ((384, 197, 64, 197), "kn"),
        ((16, 1024, 1024, 1024), "kn"),
        ((512, 128, 128, 128), "kn"),
        ((4096, 32, 32, 32), "kn"),
        ((16384, 4, 4, 4), "kn"),
    )
    yield from products(
        "gradient",
        torch.bfloat16,
        ((8192, 768, 3072), "kn"),
        ((3072, 768, 8192), "mn"),
        ((768, 768, 8192), "mn"),
        ((16, 4096, 8192), "mn"),
        ((8192, 768, 50257), "kn"),
        ((4, 4096, 4096), "kn"),
    )
    for activation in ACTIVATIONS:
        yield f"layer, {activation or 'bias'}", (8192, 3072, 768), partial(layer, activation=activation)
    for shape in (4096, 4096, 4096), (256, 3072, 768), (4, 3072, 768):
        yield "layer, bias", shape, partial(layer, activation=None)
    for shape in (8192, 768, 3072), (4096, 4096, 4096), (8192, 8192, 256):
        yield "residual", shape, residual
    for shape in (4, 14336, 4096), (4096, 4096, 4096):
        yield "int8 weights", shape, partial(narrow_weights, dtype=torch.int8)
    for kind, dtype in ("float32", torch.float32), ("float64", torch.float64):
        yield from products(
            kind,
            dtype,
            ((8192, 1, 8192), "kk"),
            ((1, 8192, 8192), "kn"),
            ((16, 4096, 4096), "kk"),
            ((128, 128, 128), "kn"),
            ((512, 512, 512), "kn"),
            ((1001, 1001, 1001), "kn"),
            ((2048, 2048, 2048), "kn"),
            ((32, 32, 1000000), "mn"),
            ((4096, 4096, 64), "kn"),
            ((4096, 32, 32, 32), "kn"),
            ((16384, 4, 4, 4), "kn"),
        )


def is_right(found: torch.Tensor, case: Case) -> bool:
    """Within two roundings of the result, and the errors of k sums, of either sign."""
    of_sums = torch.finfo(torch.promote_types(found.dtype, torch.float32)).eps
    bound = torch.finfo(found.dtype).eps + of_sums * max(case.k**0.5, case.k / 8 * (found.element_size() == 2))
    return bool((found - case.exact).norm() <= bound * case.exact.norm())


def main() -> int:
    quick = "--quick" in sys.argv
    names = [name for name in sys.argv[1:] if name != "--quick"]
    wanted = [one for one in cases() if not names or any(name in one[0] for name in names)]
    if not all(any(name in one[0] for one in wanted) for name in names) or not torch.cuda.is_available():
        print(__doc__, file=sys.stderr)
        return 2
    torch.manual_seed(0)
    remark = ", by short samples that are not to be published" if quick else ""
    print(f"on {torch.cuda.get_device_name()}, against PyTorch {torch.__version__}{remark}")
    status = 0
    for kind, shape, make in wanted:
        name, case = f"{kind} {'x'.join(map(str, shape))}", make(shape)
        if not (is_right(case.ours(), case) and is_right(case.peer(), case)):
            print(f"{name}: a result is WRONG")
            status = 1
            continue
        ours, peer = (replayed_sample_of(one, SAMPLE_SECONDS / (10 if quick else 1)) for one in (case.ours, case.peer))
        taken = take_turns(ours, peer, quick=quick)
        print(
            f"{name:<36} {1e6 * taken.ours:8.1f} us, the peer {1e6 * taken.peer:8.1f}; "
            f"ratio {taken.ratio:.3f} ({taken.quartiles[0]:.3f}-{taken.quartiles[1]:.3f}) by {case.kernel}",
            flush=True,
        )
    if status == 0 and not quick:
        itself = take_turns(peer, peer).ratio
        status |= is_void(itself)
        print(f"the peer against itself {itself:.3f}{': this run is VOID' if is_void(itself) else ''}")
    return status


if __name__ == "__main__":
    sys.exit(main())
