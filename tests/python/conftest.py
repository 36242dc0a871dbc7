"""These tests take the `tegula` that Python finds: `make test` puts the build's on its path."""

import os

import numpy as np
import pytest
import torch

import tegula

# JAX would take three quarters of a GPU's memory at its start.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# The tests take no choice of kernel from the user's own tuning.
os.environ["TEGULA_TUNING_FILE"] = ""


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """PyTorch's, with its numbers seeded."""
    if request.param == "cuda" and len(tegula.devices()) == 1:
        pytest.skip("there is no GPU")
    torch.manual_seed(0)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
