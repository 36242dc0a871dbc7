import math

import torch
from torch import Tensor
from torch.nn.attention.bias import CausalBias, CausalVariant

from .._attention import attention


def from_the_first_key(q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> Tensor:
    """Causal attention in which query i sees the keys up to i. Ours has the last query see them all."""
    queries, keys = q.shape[2], k.shape[2]
    if queries <= keys:
        result: Tensor = attention(q, k[:, :, :queries], v[:, :, :queries], causal=True, scale=scale)
        return result
    return torch.cat(
        [attention(q[:, :, :keys], k, v, causal=True, scale=scale), attention(q[:, :, keys:], k, v, scale=scale)], 2
    )


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`torch.nn.functional.scaled_dot_product_attention`, by `tegula.attention`.

    As in PyTorch, `is_causal` lets query i see the keys up to i. The only masks are `causal_upper_left` and
    `causal_lower_right`, of `torch.nn.attention.bias`. Any other, or dropout, is an error.

    >>> import torch, tegula.torch
    >>> values = torch.tensor([[2.0], [4.0], [9.0]])
    >>> tegula.torch.scaled_dot_product_attention(torch.zeros(2, 1), torch.zeros(3, 1), values, is_causal=True)
    tensor([[2.],
            [3.]])
    """
    name = "scaled_dot_product_attention"
    if not all(isinstance(one, Tensor) for one in (query, key, value)):
        raise TypeError(f"{name}: query, key and value must be tensors")
    if dropout_p != 0:
        raise ValueError(f"{name}: dropout_p is {dropout_p}, but dropout is not supported")
    if attn_mask is not None and not isinstance(attn_mask, CausalBias):
        raise ValueError(
            f"{name}: an arbitrary attn_mask is not supported; "
            "for padding and windows, tegula.attention has kv_starts, kv_lengths and window"
        )
    if attn_mask is not None and is_causal:
        raise ValueError(f"{name}: give attn_mask or is_causal, not both")

    def mismatch(why: str) -> ValueError:
        shapes = ", ".join(str(tuple(one.shape)) for one in (query, key, value))
        return ValueError(f"{name}: query, key and value are {shapes}; {why}")

    if min(query.dim(), key.dim(), value.dim()) < (3 if enable_gqa else 2):
        raise mismatch("each needs a length and a size, and with enable_gqa heads")
    if attn_mask is not None and (attn_mask.seq_len_q, attn_mask.seq_len_kv) != (query.shape[-2], key.shape[-2]):
        raise mismatch("attn_mask was made for other lengths")
    rank = max(query.dim(), key.dim(), value.dim())
    q, k, v = (one[(None,) * (max(rank, 4) - one.dim())] for one in (query, key, value))
    try:
        batch = torch.broadcast_shapes(*(one.shape[:-3] for one in (q, k, v)))
        heads = q.shape[-3] if enable_gqa else torch.broadcast_shapes(*(one.shape[-3:-2] for one in (q, k, v)))[0]
    except RuntimeError:
        raise mismatch("their other axes must broadcast, but for fewer key heads with enable_gqa") from None
    if any(one.shape[-3] == 0 or heads % one.shape[-3] != 0 for one in (k, v)):
        raise mismatch("the heads of key and of value must divide those of query")

    def with_heads(one: Tensor, count: int) -> Tensor:
        if one.shape[-3] not in (1, count):
            one = one.repeat_interleave(count // one.shape[-3], -3)
        return one.expand(*batch, count, *one.shape[-2:]).flatten(0, -4)

    key_heads = k.shape[-3] if k.shape[-3] == v.shape[-3] else heads
    q, k, v = with_heads(q, heads), with_heads(k, key_heads), with_heads(v, key_heads)
    scale = float(scale) if isinstance(scale, Tensor) else scale
    if scale is not None and scale <= 0:
        q, scale = q * (-1 if scale < 0 else 0), math.fabs(scale) or 1.0
    if is_causal or (attn_mask is not None and attn_mask.variant == CausalVariant.UPPER_LEFT):
        result = from_the_first_key(q, k, v, scale)
    else:
        result = attention(q, k, v, causal=attn_mask is not None, scale=scale)
    return result.reshape((*batch, *result.shape[1:])[-rank:])
