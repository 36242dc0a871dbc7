import sys
from typing import TypeVar

import torch

from .._operations import matmul

Model = TypeVar("Model", bound=torch.nn.Module)


class Linear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return matmul(input, self.weight.mT, bias=self.bias)


def _align(layer: torch.nn.Module) -> None:
    """Weights that are mapped from a file may lie at odd addresses, and each call would then copy them."""
    for parameter in layer.parameters(recurse=False):
        if type(parameter) is torch.nn.Parameter and parameter.data_ptr() % parameter.element_size() != 0:
            parameter.data = parameter.data.clone()


def accelerate(model: Model) -> Model:
    """Moves a model's linear layers onto Tegula, in place, and returns it.

    Those are `torch.nn.Linear` and Hugging Face's `Conv1D`, but not their subclasses, which may compute anything.
    Only a layer's class changes, to a subclass. So its parameters, hooks and state dict stay as they were.

    >>> import torch, tegula.torch
    >>> model = tegula.torch.accelerate(torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.ReLU()))
    >>> model(torch.ones(2, 4)).shape
    torch.Size([2, 3])
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"accelerate: model must be a torch.nn.Module, not of type {type(model).__name__}")
    ours: dict[type, type] = {torch.nn.Linear: Linear}
    if hugging_face := sys.modules.get("transformers.pytorch_utils"):
        from ._conv1d import Conv1D

        ours[hugging_face.Conv1D] = Conv1D
    for layer in model.modules():
        if type(layer) in ours:
            layer.__class__ = ours[type(layer)]
            _align(layer)
    return model
