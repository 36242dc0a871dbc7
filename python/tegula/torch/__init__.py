"""Tegula in PyTorch. Importing it registers the operators under `torch.ops.tegula`."""

from . import _framework  # noqa: F401
from ._layers import accelerate, register_attention
from ._quantized_layers import QuantizedLinear
from ._sdpa import scaled_dot_product_attention

__all__ = ["QuantizedLinear", "accelerate", "register_attention", "scaled_dot_product_attention"]
