"""Times attention against PyTorch's on cuda:0: python bench/python/attention.py [PART...]

The parts are forward, peaked, backward, portable, decode and slow; by default all. All but decode are on 32768 tokens
of bfloat16, with heads × size = 2048. The logits' standard deviation is 1, and in peaked, a forward pass, 3 and 8.
slow has the backward pass at a size of 256, and with `deterministic`.
Exit status: 0; 1 for a wrong result or a void run; 2 for bad input.
"""

import itertools
import statistics
import sys
from collections.abc import Callable
from functools import partial

import torch
from method import is_void, report, sample_of, take_turns
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import tegula

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]
Launch = Callable[[], tuple[Tensor, ...]]


def by_pytorch(backend: SDPBackend, causal: bool) -> Attend:
    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1])

    return attend


def launch_of(attend: Attend, operands: list[Tensor], grad: Tensor | None) -> Launch:
    """The forward pass, or with `grad` the backward one alone."""
    if grad is None:
        return lambda: (attend(*operands),)
    operands = [one.detach().requires_grad_() for one in operands]
    return partial(torch.autograd.grad, attend(*operands), operands, grad, retain_graph=True)


def check(
    name: str, launches: tuple[Launch, Launch], operands: list[Tensor], grad: Tensor | None, causal: bool
) -> None:
    """The last head of the last entry, against float64: our error is at most twice the peer's."""
    last = [one[-1:, -1:].double() for one in operands]
    exact = launch_of(by_pytorch(SDPBackend.MATH, causal), last, None if grad is None else grad[-1:, -1:].double())()
    for ours, peer, true in zip(launches[0](), launches[1](), exact, strict=True):
        errors = [float((one[-1:, -1:] - true).norm() / true.norm()) for one in (ours, peer)]
        if not (errors[0] <= 2 * errors[1] and errors[1] <= 2**-6 and ours.isfinite().all()):
            raise SystemExit(
                f"{name}: a result is wrong: our relative error is {errors[0]:.2g}, and the peer's {errors[1]:.2g}"
            )


def randoms(*shapes: tuple[int, ...]) -> list[Tensor]:
    return [torch.randn(shape, device="cuda", dtype=torch.bfloat16) for shape in shapes]


def suite(part: str, spread: int = 1) -> bool:
    title = part if spread == 1 else f"{part} by {spread}"
    backend = SDPBackend.FLASH_ATTENTION if part == "portable" else SDPBackend.CUDNN_ATTENTION
    ratios = []
    for size, length, causal in itertools.product((64, 128), (1024, 4096, 16384), (False, True)):
        name = f"{title}, size {size}, length {length}{', causal' if causal else ''}"
        *operands, grad = randoms(*[(32768 // length, 2048 // size, length, size)] * 4)
        operands[0] *= spread
        incoming = grad if part == "backward" else None
        mine = partial(tegula.attention, causal=causal, kernel="attention_tiles" if part == "portable" else None)
        launches = launch_of(mine, operands, incoming), launch_of(by_pytorch(backend, causal), operands, incoming)
        check(name, launches, operands, incoming, causal)
        ours, peer = map(sample_of, launches)
        taken = take_turns(ours, peer)
        teraflop = 4e-12 * 32768 * 2048 * length * (0.5 if causal else 1) * (1 if incoming is None else 2.5)
        print(
            f"{name}: {teraflop / taken.ours:.0f} TFLOP/s, the peer {teraflop / taken.peer:.0f}; "
            f"ratio {taken.ratio:.3f} ({taken.quartiles[0]:.3f}-{taken.quartiles[1]:.3f})",
            flush=True,
        )
        ratios.append(taken.ratio)
    itself = take_turns(peer, peer).ratio
    print(
        f"{title}, against {backend.name}: geometric mean {statistics.geometric_mean(ratios):.3f}, "
        f"worst {min(ratios):.3f}; the peer against itself {itself:.3f}{': VOID' if is_void(itself) else ''}"
    )
    return not is_void(itself)


def decode() -> bool:
    """A copy of the keys reads and writes as many bytes as attention reads of the keys and the values."""
    operands = randoms((16, 32, 1, 128), *[(16, 8, 16384, 128)] * 2)
    launches = (
        launch_of(tegula.attention, operands, None),
        launch_of(by_pytorch(SDPBackend.FLASH_ATTENTION, False), operands, None),
    )
    check("decode", launches, operands, None, False)
    copy = sample_of(partial(torch.empty_like(operands[1]).copy_, operands[1]))
    return all(
        [
            report("decode, against a copy", sample_of(launches[0]), copy),
            report("decode, against FlashAttention-2", *map(sample_of, launches)),
        ]
    )


def slow_backward(size: int, deterministic: bool) -> bool:
    name = f"{'deterministic ' * deterministic}backward, size {size}, length 4096, causal, against cuDNN"
    *operands, grad = randoms(*[(8, 2048 // size, 4096, size)] * 4)
    mine = partial(tegula.attention, causal=True, deterministic=deterministic)
    launches = launch_of(mine, operands, grad), launch_of(by_pytorch(SDPBackend.CUDNN_ATTENTION, True), operands, grad)
    check(name, launches, operands, grad, True)
    return report(name, *map(sample_of, launches))


PARTS: dict[str, Callable[[], bool]] = {
    "forward": partial(suite, "forward"),
    "peaked": lambda: all([suite("peaked", 3), suite("peaked", 8)]),
    "backward": partial(suite, "backward"),
    "portable": partial(suite, "portable"),
    "decode": decode,
    "slow": lambda: all([slow_backward(256, False), slow_backward(64, True), slow_backward(128, True)]),
}


def main() -> int:
    if not set(sys.argv[1:]) <= set(PARTS) or not torch.cuda.is_available():
        print(__doc__, file=sys.stderr)
        return 2
    torch.manual_seed(0)
    print(
        f"on {torch.cuda.get_device_name()}, against PyTorch {torch.__version__} "
        f"with cuDNN {torch.backends.cudnn.version()}"
    )
    steady = [PARTS[part]() for part in sys.argv[1:] or PARTS]
    return 0 if all(steady) else 1


if __name__ == "__main__":
    sys.exit(main())
