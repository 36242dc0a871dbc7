"""Makes an operation two of PyTorch's operators: `NAME`, and `NAME_out`, which takes `out` first."""

from collections.abc import Callable
from numbers import Complex, Integral, Real
from typing import Any

import torch
from torch.autograd import forward_ad

from .. import _native
from .._frameworks import Array, Framework, Operation, framework_of
from . import _metal
from ._tensors import TENSORS

LIBRARY = torch.library.Library("tegula", "DEF")

OPERATORS: dict[str, Any] = {}  # each has `call` and `as_run`


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _dtype_named(name: str) -> object:
    try:
        return getattr(torch, _native.dtype_name(name))
    except ValueError as error:
        raise TypeError(str(error)) from None


def as_dtype(dtype: object) -> object:
    return dtype if isinstance(dtype, torch.dtype) else _dtype_named(Framework.dtype_name(dtype))


def _as_flag(flag: object) -> object:
    if not isinstance(flag, bool):
        raise TypeError(f"it must be True or False, not of type {type(flag).__name__}")
    return flag


def as_number(number: Any) -> object:
    if type(number) in (int, float, complex):
        return number
    if isinstance(number, Complex) and not isinstance(number, Real):
        return complex(number)
    if isinstance(number, (torch.Tensor, str)) or not hasattr(number, "__float__"):
        raise TypeError(f"it must be a number, not of type {type(number).__name__}")
    return float(number)


def _as_real(number: Any) -> object:
    if isinstance(number, (torch.SymFloat, torch.SymInt)):
        return number
    if isinstance(number := as_number(number), complex):
        raise TypeError("it must be a real number, not of type complex")
    return number


def _as_integer(number: Any) -> object:
    if not isinstance(number, (Integral, torch.SymInt)):
        raise TypeError(f"it must be an integer, not of type {type(number).__name__}")
    return number


def _as_integers(numbers: Any) -> object:
    if any(not isinstance(one, (Integral, torch.SymInt)) for one in numbers):
        raise TypeError("it must be an integer, or several")
    return numbers


_CONVERSIONS: dict[str, Callable[[object], object]] = {
    "ScalarType?": as_dtype,
    "Scalar": as_number,
    "bool": _as_flag,
    "float?": _as_real,
    "SymInt?": _as_integer,
    "int[]?": _as_integers,
    "SymInt": lambda extent: extent,
    "str": str,
    "str?": str,
}


def plain_framework(first: torch.Tensor) -> Framework:
    return _metal.Metal() if _metal.holds(first) else TENSORS


def needs_grad(arguments: tuple[Any, ...]) -> bool:
    return torch.is_grad_enabled() and any(isinstance(one, torch.Tensor) and one.requires_grad for one in arguments)


def has_tangent(argument: Any) -> bool:
    is_possible = forward_ad._current_level >= 0 and isinstance(argument, torch.Tensor)
    return is_possible and forward_ad.unpack_dual(argument).tangent is not None


def out_would_lose_gradient(name: str) -> ValueError:
    return ValueError(f"{name}: out cannot be used where a tensor needs a gradient")


Shardings = Callable[..., list[tuple[list[Any], list[Any]]]]


def shard(operator: Any, rule: Shardings) -> None:
    """`rule` is as for DTensor's `register_sharding`."""
    if torch.distributed.is_available():
        from torch.distributed.tensor import DTensor
        from torch.distributed.tensor.experimental import register_sharding

        register_sharding(operator)(rule)
        # Otherwise DTensor's cache leaves out the tensors that are absent, and would take a scale for a bias.
        DTensor._op_dispatcher.sharding_propagator.op_to_schema_info[operator].static_argnum = 0


class Operator:
    def __init__(
        self, operation: Operation, parameters: str, fake: Callable[..., Any], results: str = "Tensor"
    ) -> None:
        """`parameters` is the schema's list, in the native function's order; all but the operands have defaults.

        `fake` takes them and maybe `out`, and makes empty `results`. `out` takes the first.
        """
        name = self.name = operation.name
        self.operation = operation
        self._fake = fake
        self._cast: Callable[..., tuple[Any, ...]] = lambda _dtype, *given: given
        self.parameters = [tuple(one.split("=")[0].split()) for one in parameters.split(", ")]
        self.tensors = sum(kind.startswith("Tensor") for kind, _ in self.parameters)
        LIBRARY.define(f"{name}({parameters}) -> {results}", tags=torch.Tag.pt2_compliant_tag)
        LIBRARY.define(f"{name}_out(Tensor(a!) out, {parameters}) -> ()", tags=torch.Tag.pt2_compliant_tag)
        self.functional = getattr(torch.ops.tegula, name).default
        self.mutating = getattr(torch.ops.tegula, f"{name}_out").default
        self.defaults = tuple(argument.default_value for argument in self.functional._schema.arguments)

        for key in ("CPU", "CUDA", "MPS"):
            LIBRARY.impl(name, self._compute, key)
            LIBRARY.impl(f"{name}_out", self._write, key)
        # A lazy conjugation reaches the native module as it is, with no copy.
        for one in (name, f"{name}_out"):
            LIBRARY.impl(one, torch.library.fallthrough_kernel, "Conjugate")
        torch.library.register_fake(self.functional, lambda *given: fake(*self.filled(given)), lib=LIBRARY)
        torch.library.register_fake(self.mutating, self._fake_write, lib=LIBRARY)
        OPERATORS[name] = self

    def filled(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        """The dispatcher leaves out the last arguments where they are the defaults."""
        return given + self.defaults[len(given) :]

    def _compute(self, *given: Any) -> Any:
        return self.operation.native(plain_framework(given[0]), None, *self.filled(given))

    def _write(self, out: torch.Tensor, *given: Any) -> None:
        self.operation.native(plain_framework(given[0]), out, *self.filled(given))
        TENSORS.note_written(out)

    def _fake_write(self, out: torch.Tensor, *given: Any) -> None:
        result = self._fake(*self.filled(given), out=out)
        self.check_place(out, result[0] if isinstance(result, tuple) else result)

    def check_place(self, out: torch.Tensor, result: torch.Tensor) -> None:
        if (out.shape, out.dtype, out.device) != (result.shape, result.dtype, result.device):
            wanted = f"{tuple(result.shape)}, {result.dtype} and on {result.device}"
            raise ValueError(f"{self.name}: out must be {wanted}")

    def differentiate(self, setup_context: Callable[..., None], backward: Callable[..., tuple[Any, ...]]) -> None:
        """As for `torch.library.register_autograd`, but an eager call can use it without the dispatcher."""

        def forward(context: Any, *given: Any) -> Any:
            *arguments, compute = given
            result = compute(*arguments)
            setup_context(context, arguments, result)
            return result

        def backward_of_all(context: Any, *grads: torch.Tensor) -> tuple[Any, ...]:
            found = backward(context, *grads)
            return found + (None,) * (len(self.parameters) + 1 - len(found))

        def below_autograd(*given: Any) -> Any:
            with torch._C._AutoDispatchBelowAutograd():
                return self.functional(*given)

        def run(*given: Any) -> Any:
            if any(has_tangent(one) for one in given):
                raise TypeError(f"{self.name}: a tensor has a tangent; forward-mode differentiation is not supported")
            if not needs_grad(given):
                return below_autograd(*given)
            if any(isinstance(one, torch.Tensor) and torch._C._functorch.is_gradtrackingtensor(one) for one in given):
                raise TypeError(f"{self.name}: torch.func's derivatives are not supported; use torch.autograd's")
            return recorded.apply(*self.filled(given), below_autograd)

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward_of_all)}
        recorded: Any = type(f"Tegula{self.name.title()}", (torch.autograd.Function,), methods)
        # What `apply` adds to its base class's is all for functorch, whose calls go to the dispatcher.
        self._record = super(torch.autograd.Function, recorded).apply  # type: ignore[misc]
        LIBRARY.impl(self.name, run, "Autograd")

    def autocast(self, cast: Callable[..., tuple[Any, ...]]) -> None:
        """`cast` takes autocast's type and the arguments, and gives the arguments to run with."""
        self._cast = cast
        for device, key in (("cpu", "AutocastCPU"), ("cuda", "AutocastCUDA"), ("mps", "AutocastMPS")):
            keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))

            def run(*given: Any, device: str = device, keys: Any = keys) -> Any:
                with torch._C._ExcludeDispatchKeyGuard(keys):
                    return self.functional(*cast(torch.get_autocast_dtype(device), *self.filled(given)))

            LIBRARY.impl(self.name, run, key)

    def vectorise(self, rule: Callable[..., Any]) -> None:
        """`rule` takes the axis that `torch.vmap` maps over in each argument, and the arguments; it puts it first."""

        def run(_info: object, axes: tuple[int | None, ...], *given: Any) -> tuple[torch.Tensor, int]:
            return rule(axes + (None,) * (len(self.parameters) - len(axes)), *self.filled(given)), 0

        torch.library.register_vmap(self.functional, run, lib=LIBRARY)

    def shard(self, rule: Shardings) -> None:
        shard(self.functional, lambda *given: rule(*self.filled(given)))

    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        """Takes the arguments as the public function has them.

        Without `dispatches`, it does the work of autocast and autograd itself, in a fraction of the dispatcher's time.
        """
        arguments = tuple(map(self._checked, self.parameters, given))
        if out is not None:
            self._check_out(out, arguments)
            self.mutating(out, *arguments)
            return out
        if dispatches:
            return self.functional(*arguments)
        arguments = self._lowered(arguments)
        return self._record(*arguments, self._compute) if needs_grad(arguments) else self._compute(*arguments)

    def call_plainly(self, arguments: tuple[Any, ...]) -> Any:
        """Takes the arguments as the schema has them, and goes whichever way the public function would."""
        return framework_of(arguments[0]).call(
            self.operation, None, arguments[: self.tensors], arguments[self.tensors :]
        )

    def as_run(self, out: Array, given: tuple[Any, ...]) -> tuple[Any, ...]:
        if out is None and (TENSORS.autocasts() or _metal.Metal.autocasts()):
            return self._lowered(tuple(map(self._checked, self.parameters, given)))
        if isinstance(out, torch.Tensor):
            self._check_out(out, given)
        return given

    def _lowered(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        device = "cuda" if arguments[0].is_cuda else "mps" if _metal.holds(arguments[0]) else "cpu"
        return (
            self._cast(torch.get_autocast_dtype(device), *arguments) if torch.is_autocast_enabled(device) else arguments
        )

    def _check_out(self, out: Array, arguments: tuple[Any, ...]) -> None:
        self._checked(("Tensor", "out"), out)
        if needs_grad((out, *arguments)) or any(has_tangent(one) for one in (out, *arguments)):
            raise out_would_lose_gradient(self.name)
        if not torch.compiler.is_compiling() and out.is_neg():
            raise ValueError(f"{self.name}: out is lazily negated; call resolve_neg")

    def _checked(self, parameter: tuple[str, ...], given: Any) -> object:
        kind, name = parameter
        if given is None and kind[-1] == "?":
            return None
        if not kind.startswith("Tensor"):
            try:
                return _CONVERSIONS[kind](given)
            except TypeError as error:
                raise TypeError(f"{self.name}: {name}: {error}") from None
        if not isinstance(given, torch.Tensor):
            raise TypeError(f"{self.name}: {name} is of type {type(given).__name__}; here PyTorch needs a tensor")
        if given.layout != torch.strided or given.is_nested:
            raise TypeError(f"{self.name}: {name} is sparse or nested; it must be dense")
        return given
