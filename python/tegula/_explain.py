import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _attention, _exact, _fft, _operations, _quantizing
from ._frameworks import Array, Framework, Operation, framework_of, register
from ._quantized import Quantized


@dataclass(frozen=True)
class Explanation:
    """What the planner makes of a call."""

    device: str
    kernel: str
    workspace_bytes: int
    reasons: dict[str, str]
    """For each of the device's kernels, its estimated time or why it cannot do the work."""

    def __str__(self) -> str:
        lines = [f"{'*' if name == self.kernel else ' '} {name}: {why}" for name, why in self.reasons.items()]
        return "\n".join([f"{self.kernel} on {self.device}, with {self.workspace_bytes} bytes of workspace", *lines])


@dataclass(frozen=True)
class _Asked:
    """Stands in for a first operand, so that an operation's own function sorts out the arguments."""

    array: Array


class _Explainer(Framework):
    def scalar(self, like: Array, value: float) -> Array:
        return framework_of(like.array).scalar(like.array, value)

    def call(self, operation: Operation, out: Array, arrays: tuple[Array, ...], options: tuple[object, ...]) -> Any:
        first = arrays[0].array
        arguments = (out, *framework_of(first).as_run(operation, out, (first, *arrays[1:], *options)))
        framework = copy.copy(framework_of(first).for_call(first))
        framework.explains = True
        return Explanation(*operation.native(framework, *(framework_of(one).detached(one) for one in arguments)))


register(_Asked, _Explainer())


def _asked(operand: object) -> object:
    if isinstance(operand, Quantized):
        return Quantized._of(_Asked(operand.codes), *operand._parts()[1:])
    return _Asked(operand)


def explain(op: Callable[..., object] | str, /, *args: Any, **options: Any) -> Explanation:
    """Checks and plans a call, and raises what it would raise, but runs nothing.

    Args:
        op: An operation, or its name.
        args: Its operands.
        options: Its options.

    >>> import numpy as np, tegula
    >>> x = np.ones((256, 256), np.float16)
    >>> plan = tegula.explain(tegula.matmul, x, x, device="sim:sm80", kernel="pyramid_128x128")
    >>> plan.kernel, plan.workspace_bytes
    ('pyramid_128x128', 0)
    """
    functions = {
        one: getattr(module, one.name)
        for module in (_operations, _exact, _quantizing, _attention, _fft)
        for one in vars(module).values()
        if isinstance(one, Operation) and hasattr(module, one.name)
    }
    operation = next((one for one, function in functions.items() if op in (one.name, function)), None)
    if operation is None:
        names = ", ".join(one.name for one in functions)
        raise ValueError(f"explain: {op!r} is no operation of Tegula's; they are {names}")
    if len(args) <= operation.leader:
        raise TypeError("explain: give the operands by position")
    asked = (_asked(one) if place == operation.leader else one for place, one in enumerate(args))
    found: Explanation = functions[operation](*asked, **options)
    return found
