"""Tegula in PyTorch. Importing it registers the operators under `torch.ops.tegula`."""

from . import _framework  # noqa: F401
from ._layers import accelerate
from ._quantized_layers import QuantizedLinear

__all__ = ["QuantizedLinear", "accelerate"]
