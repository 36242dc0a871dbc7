"""A tensor of codes and block scales."""

import copy
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native
from ._frameworks import Array, Framework, framework_of

_FORMAT_VERSION = 1
PACKED = ("mxfp4", "nvfp4")
# The frameworks' own types for each format's codes, beside uint8.
_CODE_TYPES = {
    "mxfp8": "float8_e4m3fn",
    "mxfp8_e5m2": "float8_e5m2",
    "mxfp6": "float6_e2m3fn",
    "mxfp6_e3m2": "float6_e3m2fn",
    "mxfp4": "float4_e2m1fn_x2",
    "nvfp4": "float4_e2m1fn_x2",
}


class Spec(NamedTuple):
    """All of a quantised tensor that is no array. The native module takes it in this order."""

    format: str
    scale_layout: str
    rule: str
    axis: int
    is_odd: bool = False  # the last byte of each line holds only one of FP4's codes

    def for_length(self, length: int) -> "Spec":
        # Only a branch makes PyTorch's compiler settle what a symbolic length is.
        if self.format in PACKED and length % 2 == 1:
            return self._replace(is_odd=True)
        return self._replace(is_odd=False)

    def shape_of(self, codes: Sequence[int]) -> tuple[int, ...]:
        shape = list(codes[:-1])
        shape.insert(self.axis % len(codes), codes[-1] * (2 if self.format in PACKED else 1) - int(self.is_odd))
        return tuple(shape)

    def stored_shapes(self, shape: Sequence[int], groups: int = 0) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Of the codes and of the scales. PyTorch's compiler may give it symbols for numbers."""
        in_byte, in_block, tile_lines, tile_blocks = _native.block_facts(self.format, self.scale_layout, self.rule)
        if not -len(shape) <= self.axis < len(shape):
            raise ValueError(f"the blocks cannot run along axis {self.axis} of a tensor with {len(shape)} axes")
        others = list(shape)
        length = others.pop(self.axis)
        codes, blocks = (*others, (length + in_byte - 1) // in_byte), (length + in_block - 1) // in_block
        if self.scale_layout == "rows":
            return codes, (*others, blocks)
        lines = _round_up(others[-1] if others else 1, tile_lines) + groups * tile_lines
        return codes, (*others[:-1], lines, _round_up(blocks, tile_blocks))


def _round_up(count: int, size: int) -> int:
    return (count + size - 1) // size * size


def _as_bytes(name: str, array: Array, own_type: str) -> Array:
    if not hasattr(array, "dtype") or not hasattr(array, "shape"):
        raise TypeError(f"Quantized: {name} is of type {type(array).__name__}; it must be an array")
    dtype = Framework.dtype_name(array.dtype)
    if dtype not in ("uint8", own_type):
        raise TypeError(f"Quantized: {name} is {dtype}; in this format it must be uint8 or {own_type}")
    return array if dtype == "uint8" else framework_of(array).as_bytes(array)


def as_scale(name: str, scale: object, like: object) -> object:
    """A number becomes a float32 array."""
    if not isinstance(scale, (int, float)):
        return scale
    if 0 < abs(scale) < 2.0**-126 or 2.0**128 - 2.0**104 < abs(scale) < math.inf:
        raise ValueError(f"{name} is {scale}, outside the range of float32, in which it is applied")
    return framework_of(like).scalar(like, scale)


def as_tensor_scale(operation: str, scale: object, like: object) -> object:
    if isinstance(scale, (int, float)) and not 0 <= scale < math.inf:
        raise ValueError(f"{operation}: tensor_scale is {scale}; it must be finite and not negative")
    return as_scale(f"{operation}: tensor_scale", scale, like)


class Quantized:
    """Codes and block scales that come from elsewhere. `quantize` makes one from values.

    In both arrays, the axis that the blocks run along has been moved to the end. Scales in a tiled layout that have
    padding are laid anew, with zeros there, and an array that must be reshaped may be copied. As an operation's `out`,
    it is `codes` and `scales` that are written, which are then not the arrays that were given.

    Args:
        codes: uint8, or the format's own type, such as `torch.float4_e2m1fn_x2`. One code in a byte, but two of FP4.
            It may be in whole blocks, [..., blocks, bytes], as in gpt-oss's checkpoints.
        scales: uint8, or float8_e8m0fnu, or for NVFP4 float8_e4m3fn. In the layout "rows" they are [..., rows, blocks].
            In a tiled one they may have any shape, and Blackwell's blocks may be padded to 4 or to 8; with
            groups, only a shape of [rows, blocks] tells which.
        format: "mxfp8", "mxfp8_e5m2", "mxfp6", "mxfp6_e3m2", "mxfp4" or "nvfp4".
        shape: Of the values. It is needed only where the codes are padded, as FP4's of an odd length are.
        axis: Of the values, that the blocks run along.
        scale_layout: "rows", "blackwell" or "cdna4".
        tensor_scale: NVFP4's: a number, or one float32 in an array. Without one it is 1.
        rule: "floor" or "rceil", for when this is an operation's `out`.
        group_ends: As for `quantize`.

    >>> import numpy as np, tegula
    >>> q = tegula.Quantized(np.array([[0x21]], np.uint8), np.array([[128]], np.uint8), "mxfp4")
    >>> tegula.dequantize(q.T)
    array([[1.],
           [2.]], dtype=float32)
    """

    _scales: Array
    _spec: Spec

    def __init__(
        self,
        codes: Array,
        scales: Array,
        format: str,
        *,
        shape: Sequence[int] | None = None,
        axis: int = -1,
        scale_layout: str = "rows",
        tensor_scale: object = None,
        rule: str = "floor",
        group_ends: Array = None,
    ) -> None:
        in_byte, in_block, _, _ = _native.block_facts(str(format), str(scale_layout), str(rule))
        codes = _as_bytes("codes", codes, _CODE_TYPES[format])
        scales = _as_bytes("scales", scales, "float8_e4m3fn" if format == "nvfp4" else "float8_e8m0fnu")
        if tensor_scale is not None and format != "nvfp4":
            raise ValueError(f"Quantized: the format is {format}; only nvfp4 has a tensor scale")
        if codes.ndim == 0:
            raise ValueError("Quantized: codes has no axes")
        spec = Spec(format, scale_layout, rule, operator.index(axis))
        in_blocks = scale_layout == "rows" and scales.ndim > 0 and codes.shape == (*scales.shape, in_block // in_byte)
        if in_blocks:
            codes = codes.reshape(*codes.shape[:-2], codes.shape[-2] * codes.shape[-1])
        shape = spec.shape_of(codes.shape) if shape is None else tuple(map(operator.index, shape))
        groups = 0 if group_ends is None else len(group_ends)
        codes_shape, scales_shape = spec.stored_shapes(shape, groups)
        if in_blocks and scales.shape == scales_shape:
            codes = codes[..., : codes_shape[-1]]
        if codes.shape != codes_shape:
            raise ValueError(f"Quantized: {shape} {format} needs codes of {codes_shape}, not {tuple(codes.shape)}")
        self._set(
            codes, scales, as_tensor_scale("Quantized", tensor_scale, codes), group_ends, spec.for_length(shape[axis])
        )
        if scale_layout != "rows":
            self._take_tiles(scales_shape, groups)
        elif scales.shape != scales_shape:
            raise ValueError(f"Quantized: {shape} {format} needs scales of {scales_shape}, not {tuple(scales.shape)}")

    def _take_tiles(self, ours: tuple[int, ...], groups: int) -> None:
        *batch, lines, blocks = ours
        given = tuple(self._scales.shape)
        size, entries = math.prod(given), math.prod(batch)
        widths = (blocks, _round_up(blocks, 8))
        if groups == 0:
            forms = [(*batch, lines, width) for width in widths]
        else:
            # Each group's rows are padded, and only the device knows to how many.
            tells_width = len(given) == 2 and given[-1] in widths
            if not tells_width and widths[0] != widths[1]:
                raise ValueError(
                    f"Quantized: with groups, scales of {given} do not tell whether a row is padded to {widths[0]} "
                    f"blocks or to {widths[1]}; give them as [rows, blocks]"
                )
            width = given[-1] if tells_width else blocks
            tile = _native.block_facts(*self._spec[:3])[2]
            forms = [(max(_round_up(size // max(entries * width, 1), tile), lines - groups * tile), width)]
        form = next((one for one in forms if math.prod(one) == size), None)
        if form is None:
            raise ValueError(
                f"Quantized: {self.shape} {self.format} needs scales of {ours} bytes "
                f"in the layout {self.scale_layout}, not {given}"
            )
        self._scales = self._scales.reshape(-1).reshape(form)
        if size != math.prod(self._spec._replace(scale_layout="rows").stored_shapes(self.shape)[1]) or groups > 0:
            self._scales = self._imported(self.scale_layout)

    def _imported(self, layout: str) -> Array:
        framework = framework_of(self._codes)
        arrays = self._codes, self._scales, self._group_ends
        return framework.call_untraced(
            _native.import_scales, framework.for_call(self._codes), *arrays, self._spec, layout
        )

    def _set(self, codes: Array, scales: Array, tensor_scale: Array, group_ends: Array, spec: Spec) -> "Quantized":
        self._codes, self._scales, self._tensor_scale, self._group_ends = codes, scales, tensor_scale, group_ends
        self._spec = spec
        return self

    @staticmethod
    def _of(codes: Array, scales: Array, tensor_scale: Array, group_ends: Array, spec: Spec) -> "Quantized":
        """From parts that are known to be sound."""
        return Quantized.__new__(Quantized)._set(codes, scales, tensor_scale, group_ends, spec)

    def _parts(self) -> tuple[Array, Array, Array, Array, Spec]:
        return self._codes, self._scales, self._tensor_scale, self._group_ends, self._spec

    @property
    def codes(self) -> Array:
        """uint8. `view` makes it PyTorch's own type for the format with no copy, and the scales likewise."""
        return self._codes

    @property
    def scales(self) -> Array:
        return self._scales

    @property
    def tensor_scale(self) -> Array:
        return self._tensor_scale

    @property
    def group_ends(self) -> Array:
        return self._group_ends

    @property
    def format(self) -> str:
        return self._spec.format

    @property
    def scale_layout(self) -> str:
        return self._spec.scale_layout

    @property
    def rule(self) -> str:
        return self._spec.rule

    @property
    def axis(self) -> int:
        """Counted from the last, which is -1."""
        return self._spec.axis % self.ndim - self.ndim

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spec.shape_of(self._codes.shape)

    @property
    def ndim(self) -> int:
        return len(self._codes.shape)

    @property
    def mT(self) -> "Quantized":  # noqa: N802
        """The same memory with the last two axes swapped. The blocks must run along one of them."""
        if self.ndim < 2 or self.axis < -2:
            raise ValueError(f"mT: the blocks of {self.shape} run along axis {self.axis}; it takes one of the last two")
        return Quantized._of(*self._parts()[:4], self._spec._replace(axis=-3 - self.axis))

    @property
    def T(self) -> "Quantized":  # noqa: N802
        if self.ndim > 2:
            raise ValueError(f"T: the tensor is {self.shape}; for a batch of matrices, use mT")
        return self.mT if self.ndim == 2 else self

    def to(self, device: object = None, *, scale_layout: str | None = None) -> "Quantized":
        """On another of PyTorch's devices, or with the scales in another layout. What does not change is shared."""
        result = copy.copy(self)
        if device is not None:
            if not hasattr(self._codes, "to"):
                raise TypeError(
                    f"to: only PyTorch's tensors can be moved, and the codes are {type(self._codes).__name__}"
                )
            codes, scales, scale, ends = (one if one is None else one.to(device=device) for one in self._parts()[:4])
            result._set(codes, scales, scale, ends, self._spec)
        if scale_layout is not None and scale_layout != self.scale_layout:
            result._scales = result._imported(scale_layout)
            result._spec = self._spec._replace(scale_layout=scale_layout)
        return result

    def __repr__(self) -> str:
        return f"<tegula.Quantized {self.shape} {self.format}, axis={self.axis}, scale_layout={self.scale_layout!r}>"

    def __getstate__(self) -> dict[str, object]:
        arrays = dict(zip(("codes", "scales", "tensor_scale", "group_ends"), self._parts(), strict=False))
        return {"format_version": _FORMAT_VERSION, **arrays, **self._spec._asdict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format_version"] != _FORMAT_VERSION:
            found = state["format_version"]
            raise ValueError(f"Quantized: this one was stored in format {found}, and needs a later Tegula")
        spec = Spec(*(state[name] for name in Spec._fields))
        self._set(state["codes"], state["scales"], state["tensor_scale"], state["group_ends"], spec)


# A pickle names the class, and must not depend on this file's name.
Quantized.__module__ = "tegula"


def flattened(operand: object) -> tuple[Array, Array, Array, Array, Spec | None]:
    return operand._parts() if isinstance(operand, Quantized) else (operand, None, None, None, None)
