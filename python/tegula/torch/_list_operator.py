"""A private operator that takes its tensors as a list and nearly all the rest as text, and gives a list."""

import ast
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._frameworks import Array, Framework, Operation
from ._operators import (
    LIBRARY,
    OPERATORS,
    as_dtype,
    as_number,
    has_tangent,
    needs_grad,
    out_would_lose_gradient,
    plain_framework,
)

_options_in = functools.lru_cache(1024)(ast.literal_eval)


def _literal(option: object) -> object:
    if option is None or isinstance(option, (int, str)):
        return option
    if isinstance(option, tuple):
        return tuple(option)
    if isinstance(option, torch.device):
        return str(option)
    return Framework.dtype_name(as_dtype(option))


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _run_untraced(operation: Operation, out: Array, given: tuple[Any, ...]) -> Any:
    if needs_grad((out,)) or has_tangent(out):
        raise out_would_lose_gradient(operation.name)
    framework = plain_framework(given[0])
    written = framework.detached(out) if isinstance(out, Tensor) else out
    read = (framework.detached(one.resolve_neg()) if isinstance(one, Tensor) else one for one in given)
    result = operation.native(framework, written, *read)
    framework.note_written(out)
    return out if result is written else result


class ListOperator:
    """`numbers` are the places of the options that may change from call to call, which the text leaves out."""

    def __init__(
        self, operation: Operation, tensors: int, fake: Callable[..., list[Tensor]], numbers: tuple[int, ...] = ()
    ) -> None:
        self.operation = operation
        self.tensors = tensors
        self.numbers = numbers
        name = f"_{operation.name}"
        parameters = "Tensor[] tensors, str options" + "".join(f", Scalar option_{place}" for place in numbers)
        LIBRARY.define(f"{name}({parameters}) -> Tensor[]", tags=torch.Tag.pt2_compliant_tag)
        self.functional = getattr(torch.ops.tegula, name).default
        for key in ("CPU", "CUDA", "MPS"):
            LIBRARY.impl(name, self._compute, key)
        torch.library.register_fake(self.functional, lambda *packed: fake(*self.unpacked(*packed)), lib=LIBRARY)
        OPERATORS[operation.name] = self

    def unpacked(self, present: Sequence[Tensor], text: str, *numbers: object) -> list[Any]:
        """The text tells which tensors there are, since PyTorch does not look into a list that may hold None."""
        given = list(_options_in(text))
        tensors = iter(present)
        given[: self.tensors] = (next(tensors) if is_there else None for is_there in given[: self.tensors])
        for place, number in zip(self.numbers, numbers, strict=True):
            given[place] = number
        return given

    def _compute(self, present: list[Tensor], *rest: Any) -> list[Tensor]:
        made = self.operation.native(plain_framework(present[0]), None, *self.unpacked(present, *rest))
        return list(made) if isinstance(made, tuple) else [made]

    def dispatch(self, given: tuple[Any, ...]) -> Any:
        words: list[object] = [one is not None for one in given[: self.tensors]]
        words += [None if at in self.numbers else _literal(given[at]) for at in range(self.tensors, len(given))]
        present = [one for one in given[: self.tensors] if one is not None]
        made = self.functional(present, repr(tuple(words)), *(as_number(given[at]) for at in self.numbers))
        return made[0] if len(made) == 1 else tuple(made)

    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        if out is not None:
            return _run_untraced(self.operation, out, given)
        given = tuple(one.detach() if isinstance(one, Tensor) else one for one in given)
        return self.dispatch(given) if dispatches else self.operation.native(plain_framework(given[0]), None, *given)

    def as_run(self, out: Array, given: tuple[Any, ...]) -> tuple[Any, ...]:
        return given
