"""Solves ∇²u = f in a periodic cube, spectrally, and compares u with the known solution.

    python poisson.py [--side 48] [--method ozaki] [--device sim:sm90]

Each Fourier mode of u is that of f over −|k|². For a smooth f the error falls faster than any power of the side, until
only the transforms' rounding is left.
"""

import argparse

import numpy as np

import tegula


def main() -> None:
    parser = argparse.ArgumentParser(description="Solves a periodic Poisson problem with Tegula's transforms.")
    parser.add_argument("--side", type=int, default=48, help="the points along each axis")
    parser.add_argument("--method", default="auto", choices=["auto", "fixed", "ozaki"])
    parser.add_argument("--device", help="by default the CPU")
    options = parser.parse_args()
    side = options.side

    x, y, z = np.meshgrid(*3 * [2 * np.pi * np.arange(side) / side], indexing="ij", sparse=True)
    known = np.exp(np.sin(x) + np.sin(y) + np.sin(z))
    f = known * sum(np.cos(axis) ** 2 - np.sin(axis) for axis in (x, y, z))

    waves = np.meshgrid(*3 * [np.fft.fftfreq(side, 1 / side)], indexing="ij", sparse=True)
    squares = waves[0] ** 2 + waves[1] ** 2 + waves[2] ** 2
    squares[0, 0, 0] = np.inf  # u is free up to a constant, so its mean is taken as zero

    modes = tegula.fftn(f, method=options.method, device=options.device)
    modes /= -squares
    u = tegula.ifftn(modes, out=modes, method=options.method, device=options.device).real

    print(f"largest error on {side}³ points: {np.abs(u - (known - known.mean())).max() / known.max():.2e}")


if __name__ == "__main__":
    main()
