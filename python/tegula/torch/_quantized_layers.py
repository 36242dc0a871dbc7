import torch
from torch import Tensor

from .._operations import matmul
from .._quantized import Quantized, Spec
from .._quantizing import dequantize


class QuantizedLinear(torch.nn.Module):
    """A linear layer whose weight is codes and scales, each [out_features, ...]."""

    _version = 1  # of the state dict

    bias: Tensor | None
    weight_codes: Tensor
    weight_scales: Tensor
    weight_tensor_scale: Tensor | None
    weight_spec: tuple[str, str, str, int, bool]
    weight_like: Tensor

    @staticmethod
    def adopt(layer: torch.nn.Module, weight: Quantized) -> None:
        """Makes `layer` one of these, in place. Its bias and its hooks stay."""
        # It follows the model through `to`, and tells the type that the weight would have had.
        like = layer.weight.detach().new_empty(0)
        del layer.weight
        layer.__class__ = QuantizedLinear
        layer.weight_spec = tuple(weight._spec)
        layer.register_buffer("weight_like", like, persistent=False)
        layer.register_buffer("weight_codes", weight.codes)
        layer.register_buffer("weight_scales", weight.scales)
        # As bits, or `to` would round it.
        scale = weight.tensor_scale
        layer.register_buffer("weight_tensor_scale", None if scale is None else scale.view(torch.int32))

    def _quantized(self) -> Quantized:
        scale = None if self.weight_tensor_scale is None else self.weight_tensor_scale.view(torch.float32)
        return Quantized._of(self.weight_codes, self.weight_scales, scale, None, Spec(*self.weight_spec))

    @property
    def weight(self) -> Tensor:
        """A copy of its values, for the modules that go past `forward`."""
        return dequantize(self._quantized(), self.weight_like.dtype)

    def forward(self, input: Tensor) -> Tensor:
        weight = self._quantized()
        weight = weight if weight.axis == -2 else weight.mT
        if input.dtype != torch.float32 or torch.is_autocast_enabled(input.device.type):
            return matmul(input, weight, bias=self.bias)
        return matmul(input.bfloat16(), weight, bias=self.bias, out_dtype=torch.float32)

    def extra_repr(self) -> str:
        return f"{self._quantized().shape}, {self.weight_spec[0]}, bias={self.bias is not None}"


# A pickled model names the class, and must not depend on this file's name.
QuantizedLinear.__module__ = "tegula.torch"
