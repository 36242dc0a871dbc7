from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._operations import matmul
from .._quantized import Quantized, Spec
from .._quantizing import dequantize

_FORMAT_VERSION = 1  # of the state dict


def _text_of(letters: Tensor) -> str:
    return bytes(letters.flatten()[:64].to(torch.uint8).tolist()).decode(errors="replace")


class QuantizedLinear(torch.nn.Module):
    """A linear layer whose weight is codes and scales, as a checkpoint of `tegula quantize` has them."""

    bias: Tensor | None
    weight_blocks: Tensor
    weight_bytes: int  # of a line, without the padding of its last block
    weight_format: Tensor
    weight_scales: Tensor
    weight_tensor_scale: Tensor | None
    weight_spec: tuple[str, str, str, int, bool]
    weight_like: Tensor

    @staticmethod
    def _adopt(layer: torch.nn.Module, weight: Quantized) -> None:
        """Makes `layer` one of these, in place. Its bias and its hooks stay."""
        # It follows the model through `to`, and tells the type that the weight would have had.
        like = layer.weight.detach().new_empty(0)
        del layer.weight
        layer.__class__ = QuantizedLinear
        layer.weight_spec = tuple(weight._spec)
        layer.register_buffer("weight_like", like, persistent=False)
        in_byte, in_block, _, _ = _native.block_facts(*weight._spec[:3])
        layer.weight_bytes = weight.codes.shape[-1]
        padded = torch.nn.functional.pad(weight.codes, (0, -layer.weight_bytes % (in_block // in_byte)))
        layer.register_buffer("weight_blocks", padded.view(*weight.scales.shape, in_block // in_byte))
        layer.register_buffer("weight_format", weight.codes.new_tensor(list(layer._record().encode())))
        layer.register_buffer("weight_scales", weight.scales)
        # As bits, or `to` would round it.
        scale = weight.tensor_scale
        layer.register_buffer("weight_tensor_scale", None if scale is None else scale.view(torch.int32))

    def _record(self) -> str:
        return f"{self.weight_spec[0]} {_FORMAT_VERSION}"

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if self.weight_tensor_scale is not None:
            destination[f"{prefix}weight_tensor_scale"] = self.weight_tensor_scale.view(torch.float32)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """`state_dict` is a copy, and the last of the rest collects errors."""
        stored = state_dict.pop(f"{prefix}weight_format", None)
        if stored is not None and _text_of(stored) != self._record():
            rest[-1].append(f"{prefix}weight is stored as '{_text_of(stored)}', and this layer is '{self._record()}'")
            return
        state_dict[f"{prefix}weight_format"] = self.weight_format if stored is None else stored
        for name, dtype in (("blocks", torch.uint8), ("scales", torch.uint8), ("tensor_scale", torch.float32)):
            part = state_dict.get(key := f"{prefix}weight_{name}")
            if part is not None and part.dtype != dtype:
                rest[-1].append(f"{key} is {part.dtype}; it must be {dtype}")
                return
            if part is not None and dtype == torch.float32:
                state_dict[key] = part.view(torch.int32)
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def _quantized(self) -> Quantized:
        scale = None if self.weight_tensor_scale is None else self.weight_tensor_scale.view(torch.float32)
        codes = self.weight_blocks.flatten(1)
        codes = codes if codes.shape[1] == self.weight_bytes else codes[:, : self.weight_bytes]
        return Quantized._of(codes, self.weight_scales, scale, None, Spec(*self.weight_spec))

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
