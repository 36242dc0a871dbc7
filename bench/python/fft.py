"""Times transforms that are no large cubes against torch.fft.fftn on cuda:0: python bench/python/fft.py

Exit status: 0; 1 for a wrong result or a void run; 2 for bad input.
"""

import sys
from functools import partial

import torch
from method import report, sample_of

import tegula

# Each is a shape, and how many of its last axes are transformed.
CASES = [
    ((500, 500, 500), 3),
    ((384, 384, 384), 3),
    ((8192, 8192), 2),
    ((64, 2**20), 1),
    ((4096, 10007), 1),
    ((2**21, 32), 1),
    ((2**18, 17 * 16), 1),
    ((2**16, 31 * 31), 1),
    ((2**16, 61 * 16), 1),
]


def compare(shape: tuple[int, ...], count: int, method: str) -> bool:
    name = f"{'x'.join(map(str, shape))}, its last {count}, by {method}"
    axes = tuple(range(-count, 0))
    x = torch.randn(shape, device="cuda", dtype=torch.complex128)
    ours = partial(tegula.fftn, x, axes=axes, method=method, out=torch.full_like(x, torch.nan))
    peer = partial(torch.fft.fftn, x, dim=axes)
    expected = peer()
    # Each is the other's reference, and each should be within a few roundings.
    if not (error := float((ours() - expected).norm() / expected.norm())) <= 2**-48:
        raise SystemExit(f"{name}: a result is wrong: the two differ by {error:.2g}")
    return report(name, sample_of(ours), sample_of(peer))


def main() -> int:
    if sys.argv[1:] or not torch.cuda.is_available():
        print(__doc__, file=sys.stderr)
        return 2
    torch.manual_seed(0)
    print(f"on {torch.cuda.get_device_name()}, against PyTorch {torch.__version__}")
    steady = [compare(*case, method) for case in CASES for method in ("fixed", "ozaki")]
    return 0 if all(steady) else 1


if __name__ == "__main__":
    sys.exit(main())
