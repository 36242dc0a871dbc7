"""For kernel authors: the headers and CMake files to build a kernel with, and the way to call it."""

import numbers
import os
from pathlib import Path

from . import _native
from ._frameworks import framework_of

# In an editable install, what was built lies apart from the Python files.
_PREFIX = Path(_native.__file__).parent


def get_include() -> str:
    """The folder of Tegula's C++ headers."""
    return str(_PREFIX / "include")


def get_cmake_dir() -> str:
    """The folder to give CMake as `tegula_DIR`, for `find_package(tegula)`."""
    return str(_PREFIX / "lib" / "cmake" / "tegula")


class Kernel:
    """A kernel from `load_kernel`."""

    def __init__(self, loaded: _native.LoadedKernel) -> None:
        self._loaded = loaded

    def __repr__(self) -> str:
        return f"<tegula.Kernel {self._loaded.name}>"

    def __call__(self, *arguments: object, device: object = None) -> None:
        """Launches it, with an array for each of its views and a number for each other parameter.

        Arrays on a GPU are used in place, on their framework's current stream. Arrays on the CPU are sent to `device`,
        by default the simulator, and those that the kernel may write are fetched back. The simulator raises a
        RuntimeError at the first thing that the kernel does wrong.
        """
        first = next((one for one in arguments if not isinstance(one, numbers.Number)), None)
        plain = tuple(framework_of(one).detached(one) for one in arguments)
        self._loaded.run(framework_of(first), plain, device)
        for index in self._loaded.outputs:
            framework_of(arguments[index]).note_written(arguments[index])


def load_kernel(path: str | os.PathLike[str]) -> Kernel:
    """Loads a shared library that `tegula_add_kernels` built, and gives the function that it named in `TEGULA_EXPORT`.

    That runs the library's code. A process loads each file once, so after a rebuild start a new one.

    Example::

        softmax = tegula.load_kernel("build/libsoftmax.so")
        softmax(scores, out, device="sim:sm90")
    """
    if b"\0" in (name := os.fsencode(path)):
        raise ValueError("load_kernel: the path holds a null character")
    return Kernel(_native.LoadedKernel(name))
