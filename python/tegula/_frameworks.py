"""What a call needs from each kind of array. The native module's `Call` is what uses it."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

Array: TypeAlias = Any

# DLPack's number for stream 0 on each of its types of GPU: CUDA's own memory, ROCm's, and CUDA's managed memory.
_DEFAULT_STREAMS = {2: 1, 10: 0, 13: 1}


@dataclass(frozen=True)
class Operation:
    """`native` takes a framework, `out`, the arrays and the options."""

    name: str
    native: Callable[..., Any]
    leader: int = 0  # the operand of the public function whose framework is called


def listed(axes: Any) -> list[Any] | None:
    """One axis or several, as the native module takes them."""
    is_several = isinstance(axes, (tuple, list, range)) or getattr(axes, "ndim", 0) == 1
    return None if axes is None else list(axes) if is_several else [axes]


class Loan(NamedTuple):
    """An array's memory, for the length of a call."""

    capsule: object  # DLPack's; or on an Apple GPU, where memory has no address, a `Place`
    dtype: str | None = None  # the true type, where the capsule says integers
    immutable: bool = False
    needs_wait: bool = False  # the owner could reuse the memory while our stream still works on it
    conjugated: bool = False  # the array's values are the conjugates of those in the memory


def capsule_of(array: Array, stream: int) -> object:
    """On a GPU, `stream` is made to wait until the array is ready."""
    if not hasattr(array, "__dlpack__"):
        raise TypeError("it must be an array of PyTorch, NumPy, CuPy or JAX")
    default = _DEFAULT_STREAMS.get(array.__dlpack_device__()[0])
    options = {} if default is None else {"stream": stream or default}
    try:
        return array.__dlpack__(max_version=(1, 1), **options)
    except TypeError:
        return array.__dlpack__(**options)


class Framework:
    """This one serves any other object, which can be an operand by DLPack but cannot say what kind a result is."""

    explains = False
    allocates = False  # whether it has an `empty`
    # DLPack's table of C functions for `array_type`, if it has one. It is far quicker than a capsule.
    exchange: object = None
    array_type: type = object

    def call(self, operation: Operation, out: Array, arrays: tuple[Array, ...], options: tuple[object, ...]) -> Any:
        result = operation.native(self, out, *arrays, *options)
        if out is not None:
            framework_of(out).note_written(out)
        return result

    def for_call(self, first: Array) -> "Framework":
        """What the native module is to be given for a call with this first operand."""
        return self

    def as_run(self, operation: Operation, out: Array, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """The arguments as `call` would hand them to the native function."""
        return arguments

    def call_untraced(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls it out of sight of the framework's compiler."""
        return function(*arguments)

    def note_written(self, array: Array) -> None:
        """Tells the framework that the array's values have changed."""

    def stream(self, array: Array) -> int:
        """The handle of the current stream on the array's device, or 0."""
        return 0

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        raise TypeError(f"cannot make a result of type {type(like).__name__}; pass one as out")

    def empty_by_tokens(self, like: Array, shape: tuple[int, ...]) -> Array:
        """[batch, heads, length, size] of like's type, that lies as [batch, length, heads, size]; or else None."""
        return None

    def scalar(self, like: Array, value: float) -> Array:
        """A float32 array with no axes, on the device of `like`."""
        raise TypeError(f"cannot make a scale of type {type(like).__name__}; pass it as an array")

    def lend(self, array: Array, stream: int) -> Loan:
        """One of this framework's arrays."""
        return Loan(capsule_of(array, stream), needs_wait=True)

    def borrow(self, array: Array, stream: int) -> Loan:
        """Any framework's array, for a call on this one's stream."""
        owner = framework_of(array)
        return self.lend(array, stream) if owner is self else owner.lend_out(array, stream)

    def lend_out(self, array: Array, stream: int) -> Loan:
        """One of this framework's arrays, for a call that another leads."""
        return self.lend(array, stream)._replace(needs_wait=True)

    def detached(self, array: Array) -> Array:
        """The same memory, with no record of gradients."""
        return array

    def as_bytes(self, array: Array) -> Array:
        """The same memory as uint8, of an array whose elements are one byte each."""
        return array.view("uint8")

    @staticmethod
    def dtype_name(dtype: Any) -> str:
        """Of a string, or of any framework's type."""
        if dtype is float:
            return "float64"
        if dtype is complex:
            return "complex128"
        return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")


class NumPy(Framework):
    allocates = True

    def __init__(self, module: Any) -> None:
        self.module = module

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        # Importing ml_dtypes teaches NumPy the names of its types.
        if dtype.startswith(("bfloat", "float8")) and "ml_dtypes" not in sys.modules:
            try:
                importlib.import_module("ml_dtypes")
            except ImportError:
                raise TypeError(f"a {dtype} result needs the package ml_dtypes; or choose an out_dtype") from None
        return self.module.empty(shape, dtype)

    def empty_by_tokens(self, like: Array, shape: tuple[int, ...]) -> Array:
        batch, heads, length, size = shape
        return self.empty(like, [batch, length, heads, size], like.dtype.name).swapaxes(1, 2)

    def scalar(self, like: Array, value: float) -> Array:
        array = self.empty(like, [], "float32")
        array.fill(value)
        return array

    def lend(self, array: Array, stream: int) -> Loan:
        if hasattr(array, "mask"):
            raise TypeError("its mask would be ignored")
        if not isinstance(array, self.module.ndarray):
            array = self.module.asarray(array)
            array.flags.writeable = False
        if not array.dtype.isnative:
            raise TypeError("it has another machine's byte order")
        # DLPack has codes for ml_dtypes' types, but NumPy does not know them.
        if array.dtype.isbuiltin == 2:
            return Loan(capsule_of(array.view(f"u{array.itemsize}"), stream), array.dtype.name)
        return Loan(capsule_of(array, stream))


class CuPy(NumPy):
    def stream(self, array: Array) -> int:
        return int(self.module.cuda.get_current_stream(array.device.id).ptr)

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        with like.device:
            return super().empty(like, shape, dtype)

    def lend(self, array: Array, stream: int) -> Loan:
        with array.device:
            return super().lend(array, stream)


class Jax(Framework):
    """JAX shows no stream, and cannot be told to wait for one. So a call runs on the default stream, and waits."""

    allocates = True

    def __init__(self, module: Any) -> None:
        self.module = module

    def empty(self, like: Array, shape: list[int], dtype: str) -> Array:
        # Zeros with an axis are always a new buffer; a scalar could be a constant that others share.
        zeros = self.module.numpy.zeros(shape or [1], dtype, device=next(iter(like.devices())))
        if zeros.dtype.name != dtype:
            raise TypeError(f"JAX cannot make a {dtype} result without jax_enable_x64")
        return zeros if shape else zeros[0]

    def scalar(self, like: Array, value: float) -> Array:
        return self.module.numpy.full((), value, "float32", device=next(iter(like.devices())))

    def lend(self, array: Array, stream: int) -> Loan:
        if isinstance(array, self.module.core.Tracer):
            raise TypeError("Tegula takes JAX's arrays only outside jit, grad and vmap")
        if array.is_deleted():
            raise TypeError("it has been deleted")
        return Loan(capsule_of(array, stream), immutable=True, needs_wait=True)


_OTHER = Framework()
_by_name: dict[str, Framework] = {}
_by_type: dict[type, Framework] = {type(None): _OTHER}


def _find(array: Array) -> Framework:
    """A framework that has not been imported cannot have made the array."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        from .torch._framework import TORCH

        return TORCH
    for name, adapter, types in (
        ("numpy", NumPy, ("ndarray", "generic")),
        ("cupy", CuPy, ("ndarray",)),
        ("jax", Jax, ("Array",)),
    ):
        module = sys.modules.get(name)
        if module and any(isinstance(array, getattr(module, one)) for one in types):
            register(type(array), _by_name.setdefault(name, adapter(module)))
            return _by_name[name]
    return _OTHER


def framework_of(array: Array) -> Framework:
    # torch.compile traces this, and fails if it changes the table. So a subclass of Tensor is found anew each time.
    return _by_type.get(type(array)) or _find(array)


def register(array_type: type, framework: Framework) -> None:
    _by_type[array_type] = framework
