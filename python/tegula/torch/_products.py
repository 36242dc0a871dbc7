"""What the operators `matmul` and `grouped_matmul` share: all that comes after the sum."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _native
from .._frameworks import Framework
from ._operators import Operator

SCHEMA = (
    "Tensor? bias=None, Tensor? a_scale=None, Tensor? b_scale=None, ScalarType? out_dtype=None, Scalar alpha=1, "
    "Scalar beta=0, str? activation=None, str? method=None, bool batch_invariant=False, "
    # Inductor takes the keywords `kernel` and `device` for its own.
    "str? kernel_name=None, str? device_name=None"
)


class Options(NamedTuple):
    """The arguments of `SCHEMA`, by the public function's names."""

    bias: Any
    a_scale: Any
    b_scale: Any
    out_dtype: torch.dtype | None
    alpha: complex
    beta: complex
    activation: str | None
    method: str | None
    batch_invariant: bool
    kernel: str | None
    device: str | None

    @property
    def tensors(self) -> tuple[Any, Any, Any]:
        return self.bias, self.a_scale, self.b_scale

    @property
    def activates(self) -> bool:
        return self.activation not in (None, "none")

    def bare(self) -> "Options":
        """For another product with the same factor, on the same device."""
        return self._replace(bias=None, a_scale=None, b_scale=None, out_dtype=None, activation=None, kernel=None)


def fake_result(
    name: str, shape: Sequence[int], inputs: tuple[Tensor, ...], options: Options, out: Tensor | None
) -> Tensor:
    a, b = inputs[:2]
    try:
        left, right = (Framework.dtype_name(one.dtype) for one in (a, b))
        usual = _native.matmul_dtype(left, right, options.a_scale is not None or options.b_scale is not None)
    except ValueError as error:
        raise TypeError(f"{name}: {error}") from None
    # A tensor with no memory among real ones brings the call here too.
    if any(other is not None and other.device != a.device for other in (*inputs, *options.tensors)):
        raise ValueError(f"{name}: the tensors must be on one device")
    return a.new_empty(shape, dtype=options.out_dtype or (getattr(torch, usual) if out is None else out.dtype))


def check_broadcasts(name: str, options: Options, *shapes: Sequence[int]) -> None:
    for what, tensor, shape in zip(options._fields, options.tensors, shapes, strict=False):
        try:
            if tensor is not None:
                tensor.expand(shape)
        except RuntimeError:
            raise ValueError(f"{name}: {what} is {tuple(tensor.shape)}, which cannot be broadcast to {shape}") from None


def lowered(dtype: torch.dtype, a: Tensor, b: Tensor, options: Options) -> tuple[Tensor, Tensor, Options]:
    """For autocast. It leaves alone float64, the 8-bit types, the scales, and an exact or Ozaki's product."""
    if options.method in ("exact", "ozaki"):
        return a, b, options

    def cast(tensor: Any, to: torch.dtype) -> Any:
        is_eligible = tensor is not None and tensor.is_floating_point() and tensor.element_size() in (2, 4)
        return tensor.to(to) if is_eligible else tensor

    a, b = cast(a, dtype), cast(b, dtype)
    if options.bias is not None:
        usual = torch.bfloat16 if a.element_size() == b.element_size() == 1 else dtype
        options = options._replace(bias=cast(options.bias, options.out_dtype or usual))
    return a, b, options


def save(ctx: Any, name: str, inputs: tuple[Tensor, ...], options: Options, output: Tensor) -> None:
    """Keeps no more than the gradients that are wanted will need."""
    a, b, *others = inputs
    for what, operand in (("a", a), ("b", b)):
        if operand.requires_grad and operand.element_size() == 1:
            raise TypeError(f"{name}: {what} is {operand.dtype}, and an 8-bit operand has no gradient; detach it")
    ctx.options = options._replace(bias=None, a_scale=None, b_scale=None)
    ctx.shapes = a.shape, b.shape, None if options.bias is None else options.bias.shape
    ctx.dtype = b.dtype if a.element_size() == 1 else a.dtype
    ctx.b_by_columns = b.dim() > 1 and b.stride(-1) != 1
    is_curved = options.activates and options.activation != "relu"
    runs_again = is_curved or any(scale is not None and scale.requires_grad for scale in options.tensors[1:])
    ctx.save_for_backward(
        output if options.activation == "relu" else None,
        options.bias if is_curved else None,
        options.a_scale,
        options.b_scale,
        a if runs_again or b.requires_grad else None,
        b if runs_again or a.requires_grad else None,
        *others,
    )


def restore(ctx: Any) -> tuple[Any, Options, list[Any]]:
    """The output, the options and the other inputs, as far as they were kept."""
    output, bias, a_scale, b_scale, *inputs = ctx.saved_tensors
    return output, ctx.options._replace(bias=bias, a_scale=a_scale, b_scale=b_scale), inputs


def run_in_backward(operator: Operator, grad: Tensor, *arguments: Any) -> Any:
    # Autograd has two kinds of tensor of its own, which only the dispatcher can take.
    if grad._is_zerotensor() or torch._C._functorch.is_legacy_batchedtensor(grad):
        return operator.functional(*arguments)
    return operator.call_plainly(arguments)


def before_activation(grad: Tensor, output: Tensor, options: Options, again: Callable[[Options], Tensor]) -> Any:
    """The fused product keeps no input of its activation. ReLU can do without; for the others it is made `again`."""
    aten = torch.ops.aten
    if not options.activates:
        return grad
    if options.activation == "relu":
        return aten.threshold_backward(grad, output, 0)
    x = again(options._replace(activation=None))
    if options.activation != "silu":
        return aten.gelu_backward(grad, x, approximate="tanh" if options.activation == "gelu_tanh" else "none")
    if not torch.is_grad_enabled():
        return aten.silu_backward(grad, x)
    # PyTorch's own has no derivative.
    return grad * x.sigmoid() * (1 + x * (1 - x.sigmoid()))


def before_scales(grad: Tensor, dtype: torch.dtype, *scales: Tensor | None) -> Tensor:
    """The gradient of the sum, in the operands' type; but for float16 it may still need to be `narrowed`."""
    if given := [scale for scale in scales if scale is not None]:
        grad = grad.float() * math.prod(given)
    return grad if dtype == torch.float16 else grad.to(dtype)


def narrowed(operand: Tensor, dtype: torch.dtype, k_axis: int) -> tuple[Tensor, Tensor | None]:
    """An operand that float16's range may not hold, and its scale: a power of two for each line along k."""
    if operand.element_size() <= dtype.itemsize:
        return operand, None
    if operand.numel() == 0:
        return operand.to(dtype), None
    largest = operand.abs().amax(k_axis, keepdim=True).clamp(2.0**-100, 2.0**127)
    scale = (largest.log2().ceil() - 14).exp2()
    return (operand / scale).to(dtype), scale


def operands_of(x: Tensor, y: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None]:
    """For a backward product in `dtype`, of which one operand may be wider: both, and their scales."""
    if torch.is_grad_enabled() and max(x.element_size(), y.element_size()) > dtype.itemsize:
        # A second derivative would come back through a scale in float16, and underflow.
        return x.float(), y.float(), None, None
    (x, x_scale), (y, y_scale) = narrowed(x, dtype, -1), narrowed(y, dtype, -2)
    return x, y, x_scale, y_scale


def scale_terms(grad: Tensor, options: Options, scale: str, again: Callable[[Options], Tensor]) -> Tensor:
    """What is summed for the gradient of a scale: `grad` times the product without it."""
    others: Any = {"a_scale": options.a_scale, "b_scale": options.b_scale, scale: None}
    return grad * again(options.bare()._replace(out_dtype=torch.float32, **others))


Axes = Sequence[object]


def shardings(
    inputs: list[tuple[Any, Axes]], options: Options, option_axes: tuple[Axes, Axes, Axes], out_axes: Axes
) -> list[tuple[list[Any], list[Any]]]:
    """The ways to split the work over one axis of a mesh: the result's placement, and the tensors'.

    Each tensor comes with names for its axes, which are lined up from the last. The sum runs along "k".
    """
    from torch.distributed.tensor import Partial, Replicate, Shard

    tensors = [one for one in (*inputs, *zip(options.tensors, option_axes, strict=True)) if one[0] is not None]

    def placement(tensor: Any, names: Axes, axis: object) -> Any:
        names = list(names)[len(names) - tensor.ndim :]
        return Shard(names.index(axis)) if axis in names and tensor.shape[names.index(axis)] != 1 else Replicate()

    def split(axis: object) -> list[Any]:
        return [placement(tensor, names, axis) for tensor, names in tensors]

    ways = [([Replicate()], split(None))]
    for index, axis in enumerate(out_axes):
        if any(one.is_shard() for one in split(axis)):
            ways.append(([Shard(index)], split(axis)))
    # An activation needs the whole sum, and so do the same bits. Integers cannot be divided into shares.
    divides = options.bias is None or options.bias.tensor_meta.dtype != torch.int32
    needs_whole = options.activates or options.batch_invariant or options.method == "exact"
    if inputs[0][0].shape[-1] > 1 and divides and not needs_whole:
        shares = split("k")
        if options.bias is not None:
            shares[len(inputs)] = Partial()
        ways.append(([Partial()], shares))
    return ways
