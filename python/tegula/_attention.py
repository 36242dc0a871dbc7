from typing import Any

from . import _native
from ._frameworks import Operation, framework_of

ATTENTION = Operation("attention", _native.attention)


def attention(
    q: object,
    k: object,
    v: object,
    *,
    out: object = None,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    kv_starts: object = None,
    kv_lengths: object = None,
    sinks: object = None,
    return_lse: bool = False,
    deterministic: bool = False,
    batch_invariant: bool = False,
    validate: bool = False,
    kernel: str | None = None,
    device: object = None,
) -> Any:
    """softmax(scale·q@kᵀ)@v, in memory that is linear in the lengths.

    The operands are [batch, heads, length, size], with any strides: bfloat16 or float16, or on the CPU float32 too. On
    a GPU a size is a multiple of 8, up to 256. A row that sees no key is zeros. `out`, `kernel` and `device` are as for
    `matmul`.

    Args:
        q: The result is the same kind of array. If q lies as [batch, length, heads, size], so does the result.
        k: May have fewer heads. Head h of q then uses head h // (heads / key heads).
        v: Has k's heads and length, and any size.
        causal: Query i sits at p = end - queries + i, where its entry's keys end, and sees the keys up to p.
        scale: A positive number; by default one over the root of the size.
        window: With `causal`, a query sees only this many keys.
        kv_starts: int32 or int64 [batch]: each entry's first key.
        kv_lengths: Likewise, how many it has. The other keys are never used, whatever they hold.
        sinks: [heads], of float32 or q's type: one more logit in each softmax's denominator.
        return_lse: Also gives each row's natural log-sum-exp, as float32 [batch, heads, length].
        deterministic: Gives the gradients the same bits each time.
        batch_invariant: Gives a row the same bits whatever the batch, the other queries and the unused keys are.
        validate: Waits for the device, and raises an error that names a start or a length that passes k's ends. On the
            CPU they are always checked. Otherwise that entry's results are NaN.

    >>> import numpy as np, tegula
    >>> zeros, values = np.zeros((1, 1, 3, 1), np.float32), np.float32([2, 4, 9]).reshape(1, 1, 3, 1)
    >>> tegula.attention(zeros, zeros, values, causal=True).ravel()
    array([2., 3., 5.], dtype=float32)
    """
    options = (causal, scale, window, return_lse, deterministic, batch_invariant, validate, kernel, device)
    return framework_of(q).call(ATTENTION, out, (q, k, v, kv_starts, kv_lengths, sinks), options)
