"""Our attention as one of Hugging Face's implementations, under the name "tegula"."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel, masking_utils

from .._attention import attention
from ._sdpa import from_the_first_key

NAME = "tegula"
_REMEDY = "use another attn_implementation, or accelerate with attention=False"


@dataclass(frozen=True)
class Band:
    """What a model passes to its layers in place of a mask, whose size would be quadratic."""

    causal: bool
    window: int | None
    starts: Tensor | None
    lengths: Tensor | None
    ndim = 4  # so that a model takes it for a finished mask

    def contiguous(self) -> "Band":
        return self


def _refuse(what: str) -> ValueError:
    return ValueError(f"Tegula's attention does not support {what}; {_REMEDY}")


def _is_made_like(function: Any, model: Any) -> bool:
    """Whether two functions have the same code, and have closed over the same values."""
    if isinstance(model, tuple):
        return isinstance(function, tuple) and len(function) == len(model) and all(map(_is_made_like, function, model))
    if not callable(model):
        return type(function) is type(model) and bool(function == model)
    if getattr(function, "__code__", None) is not model.__code__:
        return False
    return _is_made_like(*(tuple(cell.cell_contents for cell in one.__closure__ or ()) for one in (function, model)))


def _pattern_of(function: Callable[..., Any], window: int | None) -> tuple[bool, int | None]:
    if function is masking_utils.causal_mask_function or function is masking_utils.bidirectional_mask_function:
        return function is masking_utils.causal_mask_function, None
    if window is not None and _is_made_like(function, masking_utils.sliding_window_causal_mask_function(window)):
        return True, window
    raise _refuse("a mask that is not causal, a sliding window or full, such as one of packed sequences")


def make_band(
    batch_size: int,
    q_length: int,
    kv_length: int,
    q_offset: int | Tensor = 0,
    kv_offset: int = 0,
    mask_function: Callable[..., Any] = masking_utils.causal_mask_function,
    attention_mask: Tensor | Band | None = None,
    local_size: int | None = None,
    device: torch.device | str = "cpu",
    **_: Any,
) -> Band:
    if isinstance(attention_mask, Band):
        return attention_mask
    causal, window = _pattern_of(mask_function, local_size)
    # A static cache is longer than what it holds. Under a causal mask no token sees the padding that follows it.
    end = q_offset + q_length - kv_offset if causal else kv_length
    if attention_mask is None:
        is_whole = isinstance(end, int) and end == kv_length
        return Band(
            causal, window, None, None if is_whole else torch.zeros(batch_size, dtype=torch.int64, device=device) + end
        )

    real = attention_mask[:, kv_offset : kv_offset + kv_length].bool()
    if causal:
        real = real & (torch.arange(real.shape[1], device=real.device) < end)
    starts, counts = (real.cumsum(1) == 0).sum(1), real.sum(1)
    has_holes = starts + counts + (real.flip(1).cumsum(1) == 0).sum(1) < real.shape[1]
    can_wait = not torch.compiler.is_compiling() and not (real.is_cuda and torch.cuda.is_current_stream_capturing())
    if can_wait and has_holes.any():
        raise _refuse("padding between a sequence's tokens")
    if causal:
        starts = starts.clamp(max=end)
    return Band(causal, window, starts, torch.where(has_holes, -1, end - starts if causal else counts))


def attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | Band | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    s_aux: Tensor | None = None,
    **more: Any,
) -> tuple[Tensor, None]:
    if dropout != 0:
        raise _refuse(f"dropout, which here is {dropout}")
    for name, what in (
        ("softcap", "soft-capping"),
        ("position_bias", "a bias by position"),
        ("head_mask", "a head mask"),
        ("cu_seq_lens_q", "packed sequences"),
    ):
        if more.get(name) is not None:
            raise _refuse(what)
    if more.get("output_attentions"):
        raise _refuse("output_attentions")
    if isinstance(attention_mask, Tensor):
        raise _refuse("an arbitrary mask")

    band = attention_mask
    if band is None:
        causal = query.shape[2] > 1 and bool(getattr(module, "is_causal", True) if is_causal is None else is_causal)
        if more.get("sliding_window") is not None or (causal and s_aux is not None):
            raise _refuse("a window or sinks in a model that makes no mask")
        if causal:
            return from_the_first_key(query, key, value, scaling).transpose(1, 2).contiguous(), None
        band = Band(False, None, None, None)
    starts, lengths = (None if one is None else one.to(query.device) for one in (band.starts, band.lengths))
    result = attention(
        query,
        key,
        value,
        causal=band.causal,
        scale=scaling,
        window=band.window,
        kv_starts=starts,
        kv_lengths=lengths,
        sinks=s_aux,
    )
    return result.transpose(1, 2).contiguous(), None


def _suits(model: Any) -> bool:
    """From what can be known before it runs."""
    types = {torch.bfloat16, torch.float16} | ({torch.float32} if model.device.type == "cpu" else set())
    caps = getattr(model.config.get_text_config(), "attn_logit_softcapping", None)
    return (
        model.device.type in ("cpu", "cuda") and model.dtype in types and caps is None and model.is_backend_compatible()
    )


def adopt(model: torch.nn.Module, *, insists: bool) -> None:
    """Sets it in the outermost of Hugging Face's models that are inside `model`."""
    if not isinstance(model, PreTrainedModel):
        for child in model.children():
            adopt(child, insists=insists)
    elif insists or _suits(model):
        model.set_attn_implementation(NAME)


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, make_band)
