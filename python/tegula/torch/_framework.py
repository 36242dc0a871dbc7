"""Sends a call on tensors straight to the native module, unless some part of PyTorch would act on it."""

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

from .._frameworks import Array, Operation, register
from . import _attention, _exact, _fft, _grouped_matmul, _matmul, _metal, _quantized  # noqa: F401
from ._operators import OPERATORS
from ._tensors import Tensors

_PLAIN = (torch.Tensor, torch.nn.Parameter)
_C = torch._C
_is_compiling = torch.compiler.is_compiling


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_untraced(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class Torch(Tensors):
    def call(self, operation: Operation, out: Array, arrays: tuple[Array, ...], options: tuple[object, ...]) -> Any:
        # This is on the way of every call, so it is one function.
        dispatches = (
            _is_compiling()
            or _C._len_torch_dispatch_stack() > 0
            or _C._is_torch_function_mode_enabled()
            or _C._are_functorch_transforms_active()
            or _C._is_tracing()
            or forward_ad._current_level >= 0
        )
        if dispatches and _is_compiling() and isinstance(out, torch.Tensor) and out.is_complex():
            # Inductor takes no operator that changes a complex tensor.
            return _call_untraced(self.call, operation, out, arrays, options)
        records = False
        for array in () if dispatches else (*arrays, out):
            if array is None:
                continue
            if type(array) in _PLAIN:
                dispatches = dispatches or array.is_meta or array.is_neg()
                records = records or array.requires_grad
            else:
                dispatches = dispatches or isinstance(array, torch.Tensor)

        lender = None if dispatches or (records and _C.is_grad_enabled()) else self.for_call(arrays[0])
        if lender is None or (out is None and lender.autocasts()):
            return OPERATORS[operation.name].call(out, arrays + options, dispatches=dispatches)
        result = operation.native(lender, out, *arrays, *options)
        if type(out) in _PLAIN:
            self.note_written(out)
        return result

    def call_untraced(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return _call_untraced(function, *arguments)

    def for_call(self, first: Array) -> Tensors:
        return _metal.Metal() if _metal.holds(first) else self

    def as_run(self, operation: Operation, out: Array, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(OPERATORS[operation.name].as_run(out, arguments))


TORCH = Torch()
for _type in _PLAIN:
    register(_type, TORCH)
