"""Apart from the other layers, because it imports transformers."""

import torch
from transformers import pytorch_utils

from .._operations import matmul


class Conv1D(pytorch_utils.Conv1D):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return matmul(x, self.weight, bias=self.bias)
