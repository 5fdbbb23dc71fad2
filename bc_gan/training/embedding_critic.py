"""The style-embedding critic D_se, and its pool of earlier embeddings."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from bc_gan.stylegan import SLOPE


def perceptron(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for a, b in pairwise(sizes):
        layers += [nn.Linear(a, b), nn.LeakyReLU(SLOPE)]
    return nn.Sequential(*layers[:-1])


def embedding_critic(w_dim: int, width: int) -> nn.Sequential:
    return perceptron(w_dim, width, width, width, 1)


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
        self.filled[slots] = True
        return torch.cat([old.where(swap & filled, offered), fresh[len(slots) :]])
