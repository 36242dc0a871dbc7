"""A kernel of one's own under pytest, with Tegula installed by pip.

cmake -S examples -B examples/build -Dtegula_DIR="$(python -c 'import tegula; print(tegula.get_cmake_dir())')"
cmake --build examples/build --target softmax
pytest examples/test_softmax.py
"""

from pathlib import Path

import numpy as np
import pytest

import tegula


@pytest.mark.parametrize("device", ["sim:sm90", "cuda:0"])
def test_softmax_agrees_with_numpy(device: str) -> None:
    if device == "cuda:0" and tegula.devices()[0].architecture != "sm90":
        pytest.skip("there is no Hopper GPU")
    softmax = tegula.load_kernel(Path(__file__).parent / "build" / "libsoftmax.so")
    x = np.random.default_rng(0).standard_normal((37, 150), dtype=np.float32)
    out = np.full_like(x, np.nan)

    softmax(x, out, device=device)

    powers = np.exp(x.astype(np.float64))
    # Each exponential is good to about ten units in the last place, and each addition to half of one.
    np.testing.assert_allclose(out, powers / powers.sum(axis=1, keepdims=True), rtol=(30 + 150 / 2) * 2.0**-23)
