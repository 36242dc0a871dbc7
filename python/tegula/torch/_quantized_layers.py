from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._operations import matmul
from .._quantized import Quantized, Spec
from .._quantizing import dequantize

_FORMAT_VERSION = 1  # of the state dict, which is a checkpoint's, and of the pickle
_RECORD_BYTES = 48
_TYPE_CODES = {torch.bfloat16: "BF16", torch.float16: "F16"}


def _words_of(record: Tensor) -> list[str]:
    return bytes(record.flatten()[:_RECORD_BYTES].to(torch.uint8).tolist()).decode(errors="replace").split()


class QuantizedLinear(torch.nn.Module):
    """A linear layer whose weight is codes and scales, as a checkpoint of `tegula quantize` has them.

    `accelerate(model, weights=...)` makes them.
    """

    bias: Tensor | None
    weight_blocks: Tensor
    weight_bytes: int  # of a line, without the padding of its last block
    weight_scales: Tensor
    weight_tensor_scale: Tensor | None
    weight_spec: tuple[str, str, str, int, bool]
    weight_like: Tensor

    def __init__(self, *_given: object, **_named: object) -> None:
        raise TypeError("QuantizedLinear: make one by tegula.torch.accelerate(torch.nn.Linear(...), weights=FORMAT)")

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "format_version": _FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.pop("format_version")) != _FORMAT_VERSION:
            raise ValueError(f"this QuantizedLinear was stored in format {version}, and needs a later Tegula")
        super().__setstate__(state)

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
        layer.register_buffer("weight_scales", weight.scales)
        # As bits, or `to` would round it.
        scale = weight.tensor_scale
        layer.register_buffer("weight_tensor_scale", None if scale is None else scale.view(torch.int32))

    def _record(self) -> list[str]:
        weight = self._quantized()
        kind = _TYPE_CODES.get(self.weight_like.dtype, "F32")
        return [
            "tegula",
            str(_FORMAT_VERSION),
            weight.format,
            kind,
            str(weight.axis % 2),
            str(weight.shape[weight.axis]),
        ]

    @property
    def weight_format(self) -> Tensor:
        """The state dict's record of the weight."""
        text = " ".join(self._record()).ljust(_RECORD_BYTES).encode()
        place = "cpu" if self.weight_blocks.is_meta else self.weight_blocks.device
        return torch.tensor(list(text), dtype=torch.uint8, device=place)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination[f"{prefix}weight_format"] = self.weight_format
        if self.weight_tensor_scale is not None:
            destination[f"{prefix}weight_tensor_scale"] = self.weight_tensor_scale.view(torch.float32)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """`state_dict` is a copy, and the rest end with the lists of missing keys, unexpected keys and errors."""
        own = self._record()
        if (record := state_dict.pop(f"{prefix}weight_format", None)) is not None:
            stored = _words_of(record)
            # The type that the weight once had does not matter.
            if stored[:3] + stored[4:] != own[:3] + own[4:]:
                rest[-1].append(
                    f"{prefix}weight is stored as '{' '.join(stored)}', and this layer is '{' '.join(own)}'; "
                    "the version, the format, the axis and the length must agree"
                )
                return
        elif (own[2], own[4]) != ("mxfp4", "1"):
            # Only gpt-oss's tensors go without.
            rest[-3].append(f"{prefix}weight_format")
        for name, dtype in (("blocks", torch.uint8), ("scales", torch.uint8), ("tensor_scale", torch.float32)):
            part = state_dict.get(key := f"{prefix}weight_{name}")
            if part is not None and part.dtype != dtype:
                rest[-1].append(f"{key} is {part.dtype}; it must be {dtype}")
                return
            if part is not None and dtype == torch.float32:
                state_dict[key] = part.view(torch.int32)
        super()._load_from_state_dict(state_dict, prefix, *rest)
        # With `assign`, the others may have moved.
        self.weight_like = self.weight_blocks.new_empty(0, dtype=self.weight_like.dtype)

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
