"""Matrix kernels for GPUs, on the arrays of PyTorch, NumPy, CuPy and JAX.

Importing it imports none of those, and touches no GPU.
"""

import importlib
from types import ModuleType

from . import _native
from ._accumulator import Accumulator
from ._attention import attention
from ._exact import dot, spmv, stencil, sum
from ._explain import Explanation, explain
from ._fft import fftn, ifftn
from ._kit import Kernel, get_cmake_dir, get_include, load_kernel
from ._machine import DeviceInfo, configure, devices
from ._operations import grouped_matmul, matmul
from ._quantized import Quantized
from ._quantizing import dequantize, quantize

__all__ = [
    "Accumulator",
    "DeviceInfo",
    "Explanation",
    "Kernel",
    "Quantized",
    "attention",
    "configure",
    "dequantize",
    "devices",
    "dot",
    "explain",
    "fftn",
    "get_cmake_dir",
    "get_include",
    "grouped_matmul",
    "ifftn",
    "load_kernel",
    "matmul",
    "quantize",
    "spmv",
    "stencil",
    "sum",
]
__version__: str = _native.version()


def __getattr__(name: str) -> ModuleType:
    if name == "torch":
        return importlib.import_module("tegula.torch")
    raise AttributeError(f"module 'tegula' has no attribute '{name}'")
