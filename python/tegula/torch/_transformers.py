"""Our attention as one of Hugging Face's implementations, under the name "tegula"."""

import sys
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from .._attention import attention
from ._bands import REMEDY, Band, make_band
from ._sdpa import from_the_first_key

NAME = "tegula"
_ATTRIBUTE = "_tegula_adoption"
_UNSUPPORTED = {
    "softcap": "soft-capping",
    "position_bias": "a bias by position",
    "head_mask": "a head mask",
    "cu_seq_lens_q": "packed sequences",
}


@dataclass(frozen=True)
class Adoption:
    """`accelerate` leaves one on each module. To unpickle it imports this file, and so registers the name."""

    before: str
    fallback: str | None  # "sdpa" or "eager", for what we do not support; with None that is an error


def _flaw_of_operands(query: Tensor, value: Tensor) -> str | None:
    device = query.device.type
    if device not in ("cpu", "cuda", "meta"):
        return f"tensors on {device}"
    is_lowered = device == "cuda" and torch.is_autocast_enabled(device)
    if query.dtype == torch.float64 or (query.dtype == torch.float32 and device == "cuda" and not is_lowered):
        return f"{query.dtype} on {device}"
    sizes = query.shape[-1], value.shape[-1]
    if device == "cuda" and any(size > 256 or size % 8 != 0 for size in sizes):
        return f"heads of size {max(sizes)} on a GPU"
    return None


def _flaw_of_options(mask: Tensor | Band | None, causal: bool, options: dict[str, Any]) -> str | None:
    if options.get("dropout"):
        return f"dropout, which here is {options['dropout']}"
    for name, what in _UNSUPPORTED.items():
        if options.get(name) is not None:
            return what
    if options.get("output_attentions"):
        return "output_attentions"
    if mask is None and (options.get("sliding_window") is not None or (causal and options.get("s_aux") is not None)):
        return "a window or sinks in a model that makes no mask"
    return None if mask is None else mask.flaw if isinstance(mask, Band) else "an arbitrary mask"


def attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | Band | None,
    **options: Any,
) -> Any:
    is_causal = options.get("is_causal")
    causal = query.shape[2] > 1 and bool(getattr(module, "is_causal", True) if is_causal is None else is_causal)
    flaw = _flaw_of_options(attention_mask, causal, options) or _flaw_of_operands(query, value)
    fallback = getattr(getattr(module, _ATTRIBUTE, None), "fallback", None)
    band = attention_mask if isinstance(attention_mask, Band) else None
    if fallback is not None and (flaw or (band is not None and band.is_doubted)):
        if flaw and not torch.compiler.is_compiling():
            warnings.warn(f"Tegula's attention does not support {flaw}; the model uses {fallback} there", stacklevel=1)
        own = sdpa_attention_forward if fallback == "sdpa" else _eager_of(module)
        return own(module, query, key, value, attention_mask if band is None else band.mask_for(fallback), **options)
    if flaw:
        raise ValueError(f"Tegula's attention does not support {flaw}; {REMEDY}")

    scale, sinks = options.get("scaling"), options.get("s_aux")
    if band is not None:
        starts, lengths = (None if one is None else one.to(query.device) for one in (band.starts, band.lengths))
        keys: dict[str, Any] = {
            "causal": band.causal,
            "window": band.window,
            "kv_starts": starts,
            "kv_lengths": lengths,
        }
        result = attention(query, key, value, scale=scale, sinks=sinks, **keys)
    elif causal:
        result = from_the_first_key(query, key, value, scale)
    else:
        result = attention(query, key, value, scale=scale, sinks=sinks)
    return result.transpose(1, 2).contiguous(), None


def _eager_of(module: torch.nn.Module) -> Any:
    """Each model's file has its own."""
    return getattr(sys.modules[type(module).__module__], "eager_attention_forward", sdpa_attention_forward)


def adopt(model: Any, wanted: bool | None) -> None:
    """Does to one of Hugging Face's models what `accelerate` says of `attention`."""
    adoption: Adoption | None = vars(model).get(_ATTRIBUTE)
    before = adoption.before if adoption else model.config._attn_implementation
    if wanted is False:
        if adoption:
            model.set_attn_implementation(before)
            for module in model.modules():
                vars(module).pop(_ATTRIBUTE, None)
        return
    if wanted is None and (model.config._attn_implementation == NAME or not model.is_backend_compatible()):
        return
    model.set_attn_implementation(NAME)
    if wanted and model.config._attn_implementation != NAME:
        raise ValueError(f"accelerate: {type(model).__name__} does not let its attention be chosen")
    adoption = Adoption(before, None if wanted else "sdpa" if before != "eager" and model._supports_sdpa else "eager")
    for module in model.modules():
        setattr(module, _ATTRIBUTE, adoption)


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, make_band)
