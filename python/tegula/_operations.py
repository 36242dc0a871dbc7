"""The operations. Each names its native function, and hands its arguments to its first operand's framework."""

from typing import TypeVar

from . import _native
from ._frameworks import Operation, framework_of

A = TypeVar("A")

MATMUL = Operation("matmul", _native.matmul)


def matmul(
    a: A,
    b: object,
    *,
    out: A | None = None,
    out_dtype: object = None,
    alpha: float = 1,
    beta: float = 0,
    bias: object = None,
    kernel: str | None = None,
    device: object = None,
) -> A:
    """alpha·a@b + beta·out + bias, by NumPy's rules for vectors, batches and broadcasting.

    The operands have one type: bfloat16, float16, float32 or float64. They may have any strides, and are not copied.
    The 16-bit types are summed in float32, and the result is rounded once.

    Args:
        a: The result is the same kind of array, on the same device.
        b: The right operand.
        out: Takes the result, and is returned. It must not overlap the other arrays.
        out_dtype: By default the operands' type; from 16-bit operands it can also be float32.
        alpha: Scales the product.
        beta: Scales what `out` held. With 0, `out` is not read.
        bias: Has the result's type, and is broadcast to its shape.
        kernel: Forces a kernel; `explain` lists them.
        device: Sends arrays on the CPU to "cuda:N" or a simulated device such as "sim:sm90", and waits for the result.

    >>> import numpy as np, tegula
    >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> tegula.matmul(x, x.T, bias=np.array([0.5, 0.0]))
    array([[ 5.5, 11. ],
           [11.5, 25. ]])
    """
    result: A = framework_of(a).call(MATMUL, out, (a, b, bias), (out_dtype, alpha, beta, kernel, device))
    return result
