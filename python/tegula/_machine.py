"""This machine's devices, and the settings of the process."""

import numbers
from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class DeviceInfo:
    """A GPU or the CPU. It can be given as an operation's `device`."""

    device: str
    name: str
    architecture: str
    processors: int
    """A GPU's multiprocessors, or the threads that the CPU's kernels use."""
    memory_bytes: int

    def __str__(self) -> str:
        return self.device


def devices() -> list[DeviceInfo]:
    """The GPUs, then the CPU.

    >>> import tegula
    >>> tegula.devices()[-1].device
    'cpu'
    """
    return [DeviceInfo(*facts) for facts in _native.devices()]


def _whole(name: str, value: int | None, bits: int) -> int | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"configure: {name} must be an integer, not of type {type(value).__name__}")
    if not 0 <= value < 2**bits:
        raise ValueError(f"configure: {name} is {value}; it must not be negative, and must be under 2^{bits}")
    return int(value)


def configure(
    threads: int | None = None, workspace_limit: int | None = None, sim_seed: int | None = None
) -> dict[str, int]:
    """Changes the settings that are given, for the whole process. Returns all of them as they were before.

    Args:
        threads: For the CPU's kernels. By default, OpenMP's count.
        workspace_limit: On any device but the CPU, a kernel that needs more bytes than this is passed over.
        sim_seed: Chooses how the simulator's threads interleave.

    >>> import tegula
    >>> before = tegula.configure(threads=1)
    >>> tegula.configure(**before)["threads"]
    1
    """
    before = _native.configure(
        _whole("threads", threads, 31), _whole("workspace_limit", workspace_limit, 64), _whole("sim_seed", sim_seed, 64)
    )
    return dict(zip(("threads", "workspace_limit", "sim_seed"), before, strict=True))
