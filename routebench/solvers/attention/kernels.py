"""The products that take the time, each in the fastest way that torch has for its shape."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional


def linear(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False
) -> Tensor:
    """`functional.linear`, then a ReLU if asked for."""
    if _is_plain_inference(inputs) and torch.backends.mkldnn.is_available():
        # torch's default, MKL, leaves AVX-512 unused on AMD processors; oneDNN does not.
        activation = "relu" if relu else "none"
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, activation, [], "")
    outputs = functional.linear(inputs, weight, bias)
    return outputs.relu() if relu else outputs


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """(..., rows, k) times a contiguous (..., k, columns), with equal leading dimensions."""
    if left.shape[-2] > 1 or not _is_plain_inference(left):
        return left @ right
    # One row times a matrix is a weighted sum of its rows. That kernel streams through all the
    # matrices at once, where a batched product pays for a call on each.
    depth, columns = right.shape[-2:]
    rows, offsets = _bags(left.numel(), depth)
    sums = torch.embedding_bag(
        right.view(-1, columns), rows, offsets, per_sample_weights=left.reshape(-1)
    )[0]
    return sums.view(*left.shape[:-1], columns)


def self_attention(heads: Tensor) -> Tensor:
    """Queries, keys and values, (rows, nodes, 3, heads, width), to (rows, nodes, heads, width)."""
    with torch.autocast("cpu", enabled=False):  # for heads this narrow, bfloat16 is much slower
        parts = (heads.float() if heads.is_cpu else heads).unbind(2)
        queries, keys, values = (part.transpose(1, 2) for part in parts)
        return functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2)


def _is_plain_inference(inputs: Tensor) -> bool:
    return inputs.is_cpu and not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")


@lru_cache(maxsize=8)
def _bags(rows: int, size: int) -> tuple[Tensor, Tensor]:
    return torch.arange(rows, dtype=torch.int32), torch.arange(0, rows, size, dtype=torch.int32)
