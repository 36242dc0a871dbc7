"""The operations on quantised tensors. They hand their arguments on as flat arrays and `Spec`s."""

from typing import Any

from . import _native
from ._frameworks import Array, Operation, framework_of
from ._quantized import Quantized, Spec, as_scale, as_tensor_scale, flattened

QUANTIZE = Operation("quantize", _native.quantize)
DEQUANTIZE = Operation("dequantize", _native.dequantize)
PRODUCT = Operation("quantized_matmul", _native.quantized_matmul)


def _spec_of(name: str, out: object, asked: Spec, rank: int) -> Spec:
    """`out` chooses whatever is left at its default."""
    if not isinstance(out, Quantized):
        raise TypeError(f"{name}: out is of type {type(out).__name__}; it must be a Quantized")
    for field, default in (("format", None), ("scale_layout", "rows"), ("rule", "floor"), ("axis", -1)):
        given, own = getattr(asked, field), getattr(out, field)
        if given not in (default, own) and not (field == "axis" and given == own + rank):
            raise ValueError(f"{name}: the {field} is {given}, but out's is {own}")
    return out._spec


def _overwrite(scale: Array, new: Array) -> None:
    framework = framework_of(scale)
    value = framework.detached(new).reshape(()) if framework_of(new) is framework else new.item()
    framework.detached(scale)[...] = value


def quantize(
    x: object,
    format: str,
    *,
    axis: int = -1,
    rule: str = "floor",
    scale_layout: str = "rows",
    tensor_scale: object = None,
    group_ends: object = None,
    out: Quantized | None = None,
    validate: bool = False,
    kernel: str | None = None,
    device: object = None,
) -> Quantized:
    """Cuts x into blocks along an axis, and gives each block a scale and each element a short code.

    Elements round to nearest even, once, and saturate. A block with NaN or an infinity becomes all NaN. Every device
    gives the same bytes, and there is no gradient.

    Args:
        x: float32, bfloat16 or float16, of any length and strides.
        format: "mxfp8" (E4M3), "mxfp8_e5m2", "mxfp6" (E2M3), "mxfp6_e3m2", "mxfp4" or "nvfp4".
        axis: In a product, it must be the one that is summed over.
        rule: For an MX block's scale. With "floor" its largest elements may saturate, and with "rceil" they cannot.
        scale_layout: "rows", "blackwell" or "cdna4". The last two are padded, with zeros.
        tensor_scale: NVFP4's. By default it is the largest finite magnitude over 2688.
        group_ends: As for `grouped_matmul`, of a matrix. In a tiled layout each group's scales then begin a tile.
        out: Is returned, with its codes, scales and tensor scale overwritten. It chooses the axis, the rule, the
            layout and the groups.
        validate: Waits for the device, and raises an error that names a faulty end.
        kernel: As for `matmul`.
        device: Likewise.

    >>> import numpy as np, tegula
    >>> q = tegula.quantize(np.array([0.5, 1.0, 2.7], np.float32), "mxfp4")
    >>> q.scales, tegula.dequantize(q)
    (array([126], dtype=uint8), array([0.5, 1. , 3. ], dtype=float32))
    """
    spec = Spec(format, scale_layout, rule, axis)
    codes = scales = None
    if out is not None:
        spec = _spec_of("quantize", out, spec, getattr(out, "ndim", 0))
        codes, scales = out.codes, out.scales
        if group_ends is not None and group_ends is not out.group_ends:
            raise ValueError("quantize: out has its own group_ends; change those in place, and give no others")
        if out.format == "nvfp4" and out.tensor_scale is None:
            raise ValueError("quantize: out has no tensor scale to take the new one")
        group_ends = out.group_ends
    if tensor_scale is not None and spec.format != "nvfp4":
        raise ValueError(f"quantize: the format is {spec.format}; only nvfp4 has a tensor scale")
    tensor_scale = as_tensor_scale("quantize", tensor_scale, x)
    made = framework_of(x).call(
        QUANTIZE, codes, (x, scales, tensor_scale, group_ends), (spec, validate, kernel, device)
    )
    if not isinstance(made, tuple):
        return made  # type: ignore[no-any-return]
    tensor_scale = made[2] if len(made) > 2 else tensor_scale
    if out is None:
        return Quantized._of(made[0], made[1], tensor_scale, group_ends, spec.for_length(x.shape[axis]))  # type: ignore[attr-defined]
    framework_of(scales).note_written(scales)
    if tensor_scale is not out.tensor_scale:
        framework_of(scales).call_untraced(_overwrite, out.tensor_scale, tensor_scale)
    return out


def dequantize(
    q: Quantized,
    dtype: object = None,
    *,
    out: Array = None,
    validate: bool = False,
    kernel: str | None = None,
    device: object = None,
) -> Array:
    """The values that a quantised tensor stands for, each rounded once, as the kind of array that its codes are.

    `dtype` is float32, bfloat16 or float16. By default it is out's, or else float32. The rest is as for `quantize`.
    """
    if not isinstance(q, Quantized):
        raise TypeError(f"dequantize: q is of type {type(q).__name__}; it must be a Quantized")
    *arrays, spec = q._parts()
    return framework_of(q.codes).call(DEQUANTIZE, out, tuple(arrays), (spec, dtype, validate, kernel, device))


def product(
    operands: tuple[object, object, object],
    out: object,
    out_format: str | None,
    addends: tuple[object, object, object],
    options: tuple[object, ...],
) -> Any:
    """`operands` ends in the groups, `addends` is the bias and the scales, and `options` ends in `validate`."""
    a, b, ends = operands
    name = "matmul" if ends is None else "grouped_matmul"
    (left, *of_a, a_spec), (right, *of_b, b_spec), (into, *of_out, spec) = flattened(a), flattened(b), flattened(out)
    if out_format is not None:
        spec = Spec(out_format, "rows", "floor", -1)
        spec = spec if out is None else _spec_of(name, out, spec, 0)
    if spec is not None and options[0] is not None:
        raise ValueError(f"{name}: a quantised result has no out_dtype")
    bias, a_scale, b_scale = addends
    scales = as_scale("a_scale", a_scale, left), as_scale("b_scale", b_scale, left)
    arrays = (left, right, ends, bias, *scales, *of_a, *of_b, *of_out)
    made = framework_of(left).call(PRODUCT, into, arrays, (a_spec, b_spec, spec, *options))
    if spec is None or not isinstance(made, tuple):
        return made
    if out is None:
        return Quantized._of(made[0], made[1], None, None, spec.for_length(b.shape[-1]))  # type: ignore[attr-defined]
    framework_of(made[1]).note_written(made[1])
    return out
