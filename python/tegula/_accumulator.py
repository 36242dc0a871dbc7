import importlib
import operator
from collections.abc import Sequence
from typing import Any

from . import _native
from ._frameworks import Array, Framework, framework_of

_FORMAT_VERSION = 1


def _plain(name: str, array: Array) -> Array:
    if getattr(array, "requires_grad", False) and importlib.import_module("torch").is_grad_enabled():
        raise TypeError(f"{name}: an accumulator keeps no gradient; detach the tensor")
    try:
        return framework_of(array).detached(array)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def _is_on_host(array: Array) -> bool:
    return bool(array.__dlpack_device__()[0] == 1)


class Accumulator:
    """An array of exact sums that are made in pieces. They start at zero. One thread at a time may change it.

    Args:
        shape: Of the sums.
        dtype: Of the arrays that it takes, and of its value: float64 or float32.
        like: An array of PyTorch or CuPy, whose kind and device the limbs and the value then have. By default they are
            NumPy's. One on the CPU takes arrays on a GPU too, and the other way round, but each such call waits.

    >>> import numpy as np, tegula
    >>> total = tegula.Accumulator()
    >>> for piece in (np.array([1e100, 1.0]), np.array([-1e100])):
    ...     total.add(piece)
    >>> float(total.value())
    1.0
    """

    def __init__(self, shape: int | Sequence[int] = (), dtype: object = "float64", *, like: object = None) -> None:
        self._shape = tuple(map(operator.index, shape if isinstance(shape, (tuple, list, range)) else (shape,)))
        self._dtype = _native.dtype_name(Framework.dtype_name(dtype))
        like = importlib.import_module("numpy").empty(0) if like is None else like
        if not hasattr(like, "fill") and not hasattr(like, "fill_"):
            raise TypeError(
                f"Accumulator: like is of type {type(like).__name__}; it must be NumPy's, PyTorch's or CuPy's"
            )
        self._limbs = framework_of(like).empty(like, _native.limbs_shape(list(self._shape), self._dtype), "int64")
        self.reset()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype

    @property
    def limbs(self) -> Array:
        """The state, as int64 with one more axis. A plain all-reduce of it merges up to 2³¹ ranks' accumulators.

        Reduce it in place, or assign the result.
        """
        return self._limbs

    @limbs.setter
    def limbs(self, limbs: Array) -> None:
        if tuple(limbs.shape) != tuple(self._limbs.shape) or Framework.dtype_name(limbs.dtype) != "int64":
            wanted = tuple(self._limbs.shape)
            raise ValueError(
                f"Accumulator: the limbs must be {wanted} of int64, not {tuple(limbs.shape)} of {limbs.dtype}"
            )
        if not isinstance(limbs, type(self._limbs)):
            kinds = type(self._limbs).__name__, type(limbs).__name__
            raise TypeError(f"Accumulator: the limbs must stay of type {kinds[0]}, not {kinds[1]}")
        self._limbs[...] = limbs

    def add(self, x: object, *, kernel: str | None = None, device: object = None) -> None:
        """The last axes of x are the accumulator's, and any before those are summed."""
        _native.add_to_limbs(framework_of(x).for_call(x), self._limbs, _plain("add", x), None, kernel, device)

    def add_products(self, x: object, y: object, *, kernel: str | None = None, device: object = None) -> None:
        """Likewise for the exact products of two arrays of one shape."""
        if y is None:
            raise TypeError("add_products: y is None; it must be an array")
        factors = _plain("add_products", x), _plain("add_products", y)
        _native.add_to_limbs(framework_of(x).for_call(x), self._limbs, *factors, kernel, device)

    def merge(self, other: "Accumulator", *, kernel: str | None = None, device: object = None) -> None:
        """Adds the sums of another, which stays as it is."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"merge: it takes an Accumulator, not a {type(other).__name__}")
        leader = other._limbs if _is_on_host(self._limbs) else self._limbs
        _native.merge_limbs(framework_of(leader).for_call(leader), leader, self._limbs, other._limbs, kernel, device)

    def reset(self) -> None:
        self._limbs[...] = 0

    def value(self, *, out: Array = None, kernel: str | None = None, device: object = None) -> Array:
        """The sums, correctly rounded. More can be added afterwards."""
        leader = self._limbs if out is None else out
        result = _native.round_limbs(
            framework_of(leader).for_call(leader), _plain("value", out), self._limbs, kernel, device
        )
        if out is None:
            return result
        framework_of(out).note_written(out)
        return out

    def __repr__(self) -> str:
        return f"tegula.Accumulator({self._shape}, {self._dtype!r})"

    def __copy__(self) -> "Accumulator":
        """With limbs of its own, of the same kind and on the same device."""
        twin = Accumulator(self._shape, self._dtype, like=self._limbs)
        twin.limbs = self._limbs
        return twin

    def __deepcopy__(self, _seen: object) -> "Accumulator":
        return self.__copy__()

    def __getstate__(self) -> dict[str, object]:
        """Plain values alone, so that it opens on any machine: as NumPy's, on the CPU."""
        near = Accumulator(self._shape, self._dtype)
        near.merge(self)
        limbs = near._limbs.astype("<i8").tobytes()
        return {"format_version": _FORMAT_VERSION, "shape": self._shape, "dtype": self._dtype, "limbs": limbs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format_version"] != _FORMAT_VERSION:
            found = state["format_version"]
            raise ValueError(f"Accumulator: this one was stored in format {found}, and needs a later Tegula")
        Accumulator.__init__(self, state["shape"], state["dtype"])
        self._limbs[...] = importlib.import_module("numpy").frombuffer(state["limbs"], "<i8").reshape(self._limbs.shape)


# A pickle names the class, and must not depend on this file's name.
Accumulator.__module__ = "tegula"
