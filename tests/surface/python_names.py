"""What the Python package offers: its names, their signatures, and PyTorch's operators."""

import dataclasses
import inspect
import re

import torch

import tegula
import tegula.torch

PUBLIC_SPECIALS = ("__init__", "__call__")


def signature_of(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([one.replace(annotation=one.empty) for one in parameters]))


def members_of(kind):
    if dataclasses.is_dataclass(kind):
        yield from (field.name for field in dataclasses.fields(kind))
        return
    for name, member in sorted(vars(kind).items()):
        if name.startswith("_") and name not in PUBLIC_SPECIALS:
            continue
        if isinstance(member, property):
            yield name + (", which can be set" if member.fset else "")
        else:
            yield name + (signature_of(getattr(kind, name)) if callable(member) else "")


def python_api():
    for module in (tegula, tegula.torch):
        for name in module.__all__:
            offered = getattr(module, name)
            if inspect.isclass(offered):
                yield f"class {module.__name__}.{name}"
                yield from (f"  {member}" for member in members_of(offered))
            else:
                yield f"{module.__name__}.{name}{signature_of(offered)}"
        yield ""
    yield from sorted(str(one) for one in torch._C._jit_get_all_schemas() if re.match("tegula::[^_]", one.name))
