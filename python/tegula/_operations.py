"""The operations. Each names its native function, and hands its arguments to its first operand's framework."""

from typing import Any

from . import _native
from ._frameworks import Operation, framework_of
from ._quantized import Quantized, as_scale
from ._quantizing import product

MATMUL = Operation("matmul", _native.matmul)
GROUPED_MATMUL = Operation("grouped_matmul", _native.grouped_matmul)


def matmul(
    a: object,
    b: object,
    *,
    out: object = None,
    out_dtype: object = None,
    alpha: complex = 1,
    beta: complex = 0,
    bias: object = None,
    activation: str | None = None,
    a_scale: object = None,
    b_scale: object = None,
    out_format: str | None = None,
    method: str = "auto",
    batch_invariant: bool = False,
    kernel: str | None = None,
    device: object = None,
) -> Any:
    """activation(alpha·a_scale·b_scale·a@b + beta·out + bias), by NumPy's rules for vectors and batches.

    The operands have one type (bfloat16, float16, float32, float64, complex64, complex128 or int8), or are both fp8, or
    one has 8 bits and the other 16. They may have any strides. The short formats are summed in float32, and the result
    is rounded once.

    Either or both may be `Quantized`, with the blocks along k. A plain one beside it must be bfloat16 or float16.

    Args:
        a: The result is the same kind of array, on the same device.
        b: The right operand.
        out: Takes the result, and is returned. It must not overlap the other arrays. A `Quantized` chooses the
            result's format, rule and layout.
        out_dtype: By default the wider operand's type; for two of 8 bits it is bfloat16, or int32 from int8 with no
            scale. From 16-bit operands it can also be float32, and from two of 8 bits float16 or float32.
        alpha: Scales the product. With 0, the operands are not read.
        beta: Scales what `out` held. With 0, `out` is not read.
        bias: Has the result's type, and is broadcast to its shape.
        activation: "relu", "gelu", "gelu_tanh" or "silu".
        a_scale: A number, or a float32 array that is broadcast to [..., m, 1].
        b_scale: Likewise, to [..., 1, n].
        out_format: Gives a `Quantized`, made from the float32 result, with its blocks along n. The bias may then be
            bfloat16, float16 or float32. NVFP4 needs an `out`, for its tensor scale.
        method: For float32, float64 and complex operands. "native" uses the device's floating point. "ozaki" uses its
            integer matrix units, within the same bound on the error, and "auto" takes the faster of the two. "exact"
            rounds alpha·a@b + beta·out + bias once, and takes no activation. The last two take no scales.
        batch_invariant: Gives a row the same bits whatever else is in the batch.
        kernel: Forces a kernel; `explain` lists them.
        device: Sends arrays on the CPU to a device such as "cuda:0", "hip:0" or "sim:sm90", and waits for the result.

    >>> import numpy as np, tegula
    >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> tegula.matmul(x, x.T, bias=np.array([0.5, 0.0]))
    array([[ 5.5, 11. ],
           [11.5, 25. ]])
    """
    options = (out_dtype, alpha, beta, activation, method, batch_invariant, kernel, device)
    if out_format is not None or isinstance(a, Quantized) or isinstance(b, Quantized) or isinstance(out, Quantized):
        return product((a, b, None), out, out_format, (bias, a_scale, b_scale), (*options, False))
    if a_scale is not None or b_scale is not None:
        a_scale, b_scale = as_scale("a_scale", a_scale, a), as_scale("b_scale", b_scale, a)
    return framework_of(a).call(MATMUL, out, (a, b, bias, a_scale, b_scale), options)


def grouped_matmul(
    a: object,
    b: object,
    group_ends: object,
    *,
    out: object = None,
    out_dtype: object = None,
    alpha: float = 1,
    beta: float = 0,
    bias: object = None,
    activation: str | None = None,
    a_scale: object = None,
    b_scale: object = None,
    out_format: str | None = None,
    method: str = "auto",
    batch_invariant: bool = False,
    validate: bool = False,
    kernel: str | None = None,
    device: object = None,
) -> Any:
    """`matmul` of each group of a's rows with its own matrix of b, as in a mixture of experts.

    The options that are not listed here are those of `matmul`.

    Args:
        a: [rows, k].
        b: [groups, k, n].
        group_ends: int32, on the operands' device: the row at which each group ends and the next begins. The rows past
            the last end become zero. If an end is negative, falls or lies past the rows, the whole result is NaN.
        bias: Is broadcast to [groups, n].
        a_scale: Is broadcast to [rows, 1].
        b_scale: Is broadcast to [groups, 1, n].
        validate: Waits for the device, and raises an error that names a faulty end.

    >>> import numpy as np, tegula
    >>> experts = np.array([[[1.0, 2.0]], [[10.0, 20.0]]])
    >>> tegula.grouped_matmul(np.ones((4, 1)), experts, np.array([1, 3], np.int32))
    array([[ 1.,  2.],
           [10., 20.],
           [10., 20.],
           [ 0.,  0.]])
    """
    options = (out_dtype, alpha, beta, activation, method, batch_invariant, kernel, device, validate)
    is_quantized = (
        out_format is not None or isinstance(a, Quantized) or isinstance(b, Quantized) or isinstance(out, Quantized)
    )
    if is_quantized and group_ends is None:
        raise TypeError("grouped_matmul: group_ends is None; it must be an array")
    if is_quantized:
        return product((a, b, group_ends), out, out_format, (bias, a_scale, b_scale), options)
    if a_scale is not None or b_scale is not None:
        a_scale, b_scale = as_scale("a_scale", a_scale, a), as_scale("b_scale", b_scale, a)
    return framework_of(a).call(GROUPED_MATMUL, out, (a, b, group_ends, bias, a_scale, b_scale), options)
