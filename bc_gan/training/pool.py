"""The pool of earlier embeddings that D_se also learns from."""

import torch
from torch import Tensor, nn


class Pool(nn.Module):
    """Once full, it swaps each new embedding for a stored one with probability one half."""

    stored: Tensor
    filled: Tensor

    def __init__(self, size: int, w_dim: int) -> None:
        super().__init__()
        self.register_buffer("stored", torch.zeros(size, w_dim))
        self.register_buffer("filled", torch.zeros(size, dtype=torch.bool))

    def forward(self, fresh: Tensor) -> Tensor:
        fresh = fresh.detach().float()
        slots = (torch.rand_like(self.filled, dtype=torch.float) + self.filled).argsort()[: len(fresh)]  # empty first
        offered, old, filled = fresh[: len(slots)], self.stored[slots], self.filled[slots, None]
        swap = torch.rand_like(offered[:, :1]) < 0.5
        self.stored[slots] = offered.where(swap | ~filled, old)
        self.filled.index_fill_(0, slots, True)
        return torch.cat([old.where(swap & filled, offered), fresh[len(slots) :]])
