"""The operations whose results are the exact values, rounded once. They take float32 or float64."""

from collections.abc import Sequence
from typing import Any, TypeVar

from . import _native
from ._frameworks import Operation, framework_of, listed

A = TypeVar("A")

SUM = Operation("sum", _native.sum)
DOT = Operation("dot", _native.dot)
SPMV = Operation("spmv", _native.spmv, leader=1)
STENCIL = Operation("stencil", _native.stencil)


def sum(
    x: A,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    out: A | None = None,
    kernel: str | None = None,
    device: object = None,
) -> A:
    """The correctly rounded sum, of all of x or along some axes. `out`, `kernel` and `device` are as for `matmul`.

    >>> import numpy as np, tegula
    >>> x = np.array([1e100, 1.0, -1e100])
    >>> float(tegula.sum(x)), float(x.sum())
    (1.0, 0.0)
    """
    result: A = framework_of(x).call(SUM, out, (x,), (listed(axis), keepdims, kernel, device))
    return result


def dot(x: A, y: object, *, out: A | None = None, kernel: str | None = None, device: object = None) -> A:
    """The correctly rounded product of two vectors.

    >>> import numpy as np, tegula
    >>> float(tegula.dot(np.array([1e300, 3.0, 1e300]), np.array([1e300, 0.5, -1e300])))
    1.5
    """
    result: A = framework_of(x).call(DOT, out, (x, y), (kernel, device))
    return result


def _parts_of(csr: Any) -> tuple[object, object, object]:
    """A CSC matrix has the same attributes, and would be read as its transpose."""
    if getattr(csr, "format", None) == "csr" and len(csr.shape) == 2:
        return csr.data, csr.indptr, csr.indices
    if str(getattr(csr, "layout", None)) == "torch.sparse_csr" and len(csr.shape) == 2:
        return csr.values(), csr.crow_indices(), csr.col_indices()
    raise TypeError(
        f"spmv: the matrix is of type {type(csr).__name__}; it must be one matrix in CSR form, "
        "as from `tocsr` in SciPy or CuPy, or `to_sparse_csr` in PyTorch"
    )


def _spmv(csr: Any, x: object, out: object, options: tuple[object, ...]) -> Any:
    return framework_of(x).call(SPMV, out, (x, *_parts_of(csr)), (*csr.shape, *options))


def spmv(
    csr: object,
    x: A,
    *,
    alpha: float = 1,
    beta: float = 0,
    out: A | None = None,
    validate: bool = False,
    kernel: str | None = None,
    device: object = None,
) -> A:
    """alpha·csr@x + beta·out, with each element correctly rounded.

    Args:
        csr: A CSR matrix of SciPy, CuPy or PyTorch, with 32- or 64-bit indices.
        x: A vector. The result is the same kind of array.
        alpha: Scales the product. Like beta, it is first rounded to the matrix's type.
        beta: Scales what `out` held. With 0, `out` is not read.
        validate: Waits for the device, and raises an error that names a faulty index. Indices on the CPU are always
            checked. Otherwise a row with a faulty one is NaN.

    >>> import numpy as np, scipy.sparse, tegula
    >>> tegula.spmv(scipy.sparse.csr_array([[1e20, 1, -1e20], [0, 2, 0]]), np.ones(3))
    array([1., 2.])
    """
    # PyTorch's compiler cannot trace the parts of a sparse tensor.
    result: A = framework_of(x).call_untraced(_spmv, csr, x, out, (alpha, beta, validate, kernel, device))
    return result


def stencil(
    grid: A,
    weights: object,
    *,
    boundary: str = "zero",
    out: A | None = None,
    kernel: str | None = None,
    device: object = None,
) -> A:
    """`scipy.ndimage.correlate`, with each point correctly rounded.

    Args:
        grid: Has one to three axes. The result has its shape.
        weights: An array with as many axes, each 1, 3 or 5 wide. A weight of zero takes no part.
        boundary: What lies past the edges: "zero", or with "periodic" the grid again.

    >>> import numpy as np, tegula
    >>> tegula.stencil(np.array([0.0, 1.0, 4.0, 9.0]), np.array([1.0, -2.0, 1.0]))
    array([  1.,   2.,   2., -14.])
    """
    result: A = framework_of(grid).call(STENCIL, out, (grid, weights), (boundary, kernel, device))
    return result
