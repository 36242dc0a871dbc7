import inspect
import sys
from typing import TypeVar

import torch

from .. import _native
from .._operations import matmul
from .._quantizing import quantize
from ._quantized_layers import QuantizedLinear

Model = TypeVar("Model", bound=torch.nn.Module)


class Linear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return matmul(input, self.weight.mT, bias=self.bias)


def _align(layer: torch.nn.Module) -> None:
    """Weights that are mapped from a file may lie at odd addresses, and each call would then copy them."""
    for parameter in layer.parameters(recurse=False):
        if type(parameter) is torch.nn.Parameter and parameter.data_ptr() % parameter.element_size() != 0:
            parameter.data = parameter.data.clone()


def _input_axis(layer: torch.nn.Module) -> int:
    """Conv1D has its weight as [in, out]."""
    return -1 if isinstance(layer, torch.nn.Linear) else 0


def _quantize_layers(model: torch.nn.Module, kinds: set[type], format: str) -> None:
    _, block, _, _ = _native.block_facts(str(format), "rows", "floor")
    for name, layer in model.named_modules():
        if isinstance(layer, QuantizedLinear) and layer.weight_spec[0] != format:
            raise ValueError(f"accelerate: the layer '{name}' is already in {layer.weight_spec[0]}")
        if type(layer) in kinds and not isinstance(layer.weight, torch.nn.Parameter):
            raise ValueError(f"accelerate: a hook makes the weight of '{name}', as in pruning; make it permanent first")
    layers = [layer for layer in model.modules() if type(layer) in kinds]
    others = [module for module in model.modules() if type(module) not in kinds]
    tied = {id(parameter) for module in others for parameter in module.parameters(recurse=False)}
    layers = [one for one in layers if id(one.weight) not in tied and one.weight.shape[_input_axis(one)] >= block]
    # All are quantised before any is changed.
    weights = [quantize(one.weight, format, axis=_input_axis(one)) for one in layers]
    for layer, weight in zip(layers, weights, strict=True):
        _align(layer)
        QuantizedLinear._adopt(layer, weight)


def _takes_our_attention() -> bool:
    """The interface of masks that we implement came in the course of Transformers 5."""
    import transformers

    make = getattr(getattr(transformers, "masking_utils", None), "sdpa_mask", None)
    return make is not None and "q_offset" in inspect.signature(make).parameters


def _choose_attention(model: torch.nn.Module, wanted: bool | None) -> None:
    """For the outermost of Hugging Face's models that are inside `model`."""
    if not (modeling := sys.modules.get("transformers.modeling_utils")):
        return
    if not isinstance(model, modeling.PreTrainedModel):
        for child in model.children():
            _choose_attention(child, wanted)
    elif wanted or _takes_our_attention():
        register_attention()
        from ._transformers import adopt

        adopt(model, wanted)


def accelerate(model: Model, *, weights: str | None = None, attention: bool | None = None) -> Model:
    """Moves a model's linear layers, and the attention of one of Hugging Face's, onto Tegula, in place, and returns it.

    Those are `torch.nn.Linear` and Hugging Face's `Conv1D`, but not their subclasses, which may compute anything.
    Only a layer's class changes, to a subclass. So its parameters, hooks and state dict stay as they were.

    With `weights`, a format of `quantize`, a layer becomes a `QuantizedLinear` and gives up its weight. One whose
    weight is tied to an embedding, or has fewer inputs than a block, keeps it. A float32 input is rounded to bfloat16,
    and the result is float32.

    By default a model that takes such back ends gets ours as its `attn_implementation`, and uses its own, with a
    warning, for what ours does not support, such as dropout. With `attention=True` that is an error. False keeps its
    own, or brings it back.

    >>> import torch, tegula.torch
    >>> model = tegula.torch.accelerate(torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.ReLU()))
    >>> model(torch.ones(2, 4)).shape
    torch.Size([2, 3])
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"accelerate: model must be a torch.nn.Module, not of type {type(model).__name__}")
    if attention is not None and not isinstance(attention, bool):
        raise TypeError(f"accelerate: attention must be True, False or None, not of type {type(attention).__name__}")
    ours: dict[type, type] = {torch.nn.Linear: Linear}
    if hugging_face := sys.modules.get("transformers.pytorch_utils"):
        from ._conv1d import Conv1D

        ours[hugging_face.Conv1D] = Conv1D
    if weights is not None:
        _quantize_layers(model, {*ours, *ours.values()}, weights)
    _choose_attention(model, attention)
    for layer in model.modules():
        if type(layer) in ours:
            layer.__class__ = ours[type(layer)]
            _align(layer)
    return model


def register_attention() -> None:
    """Lets Hugging Face's models be loaded with `attn_implementation="tegula"`. `accelerate` does this too."""
    if not _takes_our_attention():
        raise ImportError("Tegula's attention needs a later version of Transformers; it is tested with 5.27")
    from . import _transformers  # noqa: F401
