"""What a model of Hugging Face's passes to its layers in place of a mask, whose size would be quadratic."""

from typing import Any, NoReturn

import torch
from torch import Tensor
from transformers import masking_utils

REMEDY = "use another attn_implementation, or accelerate with attention=False"


class Band:
    """Each entry's run of keys, under a mask that is causal, a sliding window or full."""

    ndim = 4  # so that a model takes it for a finished mask

    def __init__(self, request: dict[str, Any]) -> None:
        """`request` has the arguments of `masking_utils.sdpa_mask`."""
        self.request = request
        self.causal = "allow_is_bidirectional_skip" not in request
        self.window: int | None = request.get("local_size") if self.causal else None
        self.starts: Tensor | None = None
        self.lengths: Tensor | None = None
        self.flaw: str | None = None  # why it is no band
        self.is_doubted = False  # a flaw could not be waited for, and an entry that has one has a length of -1
        self._masks: dict[str, Tensor | None] = {}
        self._find_keys(**request)

    def contiguous(self) -> "Band":
        return self

    def mask_for(self, implementation: str) -> Tensor | None:
        """What the model would have made for "sdpa" or "eager"."""
        if implementation not in self._masks:
            make = masking_utils.sdpa_mask if implementation == "sdpa" else masking_utils.eager_mask
            self._masks[implementation] = make(**self.request)
        return self._masks[implementation]

    def _refuse_use(self, *_: object) -> NoReturn:
        raise TypeError(f"this model works on its attention mask, and for Tegula's attention none is made; {REMEDY}")

    __getitem__ = __add__ = __radd__ = __mul__ = __and__ = __invert__ = to = size = dim = _refuse_use
    shape = dtype = device = property(_refuse_use)

    def _find_keys(
        self,
        batch_size: int,
        q_length: int,
        kv_length: int,
        q_offset: int | Tensor,
        kv_offset: int,
        mask_function: Any,
        attention_mask: Tensor | None,
        **more: Any,
    ) -> None:
        if more.get("use_vmap"):
            self.flaw = "a model's own mask"
            return
        device = more.get("device", "cpu")
        # A static cache is longer than what it holds. Under a causal mask no token sees the padding that follows it.
        end = q_offset + q_length - kv_offset if self.causal else kv_length
        flaws: dict[str, Tensor] = {}
        if mask_function is not (
            masking_utils.causal_mask_function if self.causal else masking_utils.bidirectional_mask_function
        ):
            places = torch.arange(q_length, device=device) + q_offset
            flaws["a mask that is not causal, a sliding window or full, such as one of packed sequences"] = (
                self._departs(mask_function, torch.arange(batch_size, device=device), places, kv_offset, kv_length)
            )
        if attention_mask is not None:
            real = attention_mask[:, kv_offset : kv_offset + kv_length].bool()
            if self.causal:
                real = real & (torch.arange(real.shape[1], device=real.device) < end)
            starts, counts, after = (real.cumsum(1) == 0).sum(1), real.sum(1), (real.flip(1).cumsum(1) == 0).sum(1)
            flaws["padding between a sequence's tokens"] = starts + counts + after < real.shape[1]
            self.starts = starts.clamp(max=end) if self.causal else starts
            self.lengths = end - self.starts if self.causal else counts
        elif flaws or isinstance(end, Tensor) or end != kv_length:
            self.lengths = torch.zeros(batch_size, dtype=torch.int64, device=device) + end

        for flaw, entries in flaws.items():
            self.is_doubted = torch.compiler.is_compiling() or (
                entries.is_cuda and torch.cuda.is_current_stream_capturing()
            )
            if self.is_doubted and self.lengths is not None:
                self.lengths = torch.where(entries, -1, self.lengths)
            elif entries.any():
                self.flaw = flaw

    def _departs(self, function: Any, entries: Tensor, places: Tensor, kv_offset: int, kv_length: int) -> Tensor:
        """For each entry. Under all of the library's own masks a query sees one run of keys, so its ends tell."""
        lowest, highest = torch.full_like(places, kv_offset), torch.full_like(places, kv_offset + kv_length - 1)
        first = lowest if self.window is None else torch.maximum(lowest, places - self.window + 1)
        last = places if self.causal else highest
        keys = torch.stack([first - 1, first, last, last + 1], 1).clamp(lowest[:, None], highest[:, None])
        wanted = (keys >= first[:, None]) & (keys <= last[:, None])
        seen = function(
            entries.view(-1, 1, 1, 1), entries.new_zeros(1, 1, 1, 1), places.view(1, 1, -1, 1), keys[None, None]
        )
        departs: Tensor = (seen != wanted).expand(len(entries), 1, -1, -1).flatten(1).any(1)
        return departs


def make_band(
    batch_size: int,
    q_length: int,
    kv_length: int,
    q_offset: int | Tensor = 0,
    kv_offset: int = 0,
    mask_function: Any = masking_utils.causal_mask_function,
    attention_mask: Tensor | Band | None = None,
    **more: Any,
) -> Band:
    if isinstance(attention_mask, Band):
        return attention_mask
    # A static cache moves its offset in place.
    q_offset = q_offset.clone() if isinstance(q_offset, Tensor) else q_offset
    sizes = {
        "batch_size": batch_size,
        "q_length": q_length,
        "kv_length": kv_length,
        "q_offset": q_offset,
        "kv_offset": kv_offset,
    }
    return Band({**sizes, "mask_function": mask_function, "attention_mask": attention_mask, **more})
