"""The scorer behind `rank` and each match's score.

It is not D_cmp. Eq. 3 sets D_cmp against the encoder, so in the end it holds only what the encoder still gets
wrong, and ranks real garments poorly. The scorer learns from real pairs alone.
"""

import torch
from torch import Tensor, nn

from bc_gan.perceptrons import perceptron

QUANTILES = 101
WIDTH, TASTE_DIM = 128, 16


class Scorer(nn.Module):
    quantiles: Tensor

    def __init__(self, look_dim: int) -> None:
        super().__init__()
        self.given, self.made = (perceptron(look_dim, WIDTH, TASTE_DIM) for _ in range(2))
        self.register_buffer("quantiles", torch.linspace(-1, 1, QUANTILES))  # of random real pairings' affinities
        self.requires_grad_(False)

    def forward(self, given: Tensor, made: Tensor) -> Tensor:
        """The affinity of every given look (rows) with every made one (columns)."""
        return self.given(given) @ self.made(made).T

    def score(self, given: Tensor, made: Tensor) -> Tensor:
        """For one given look and each made one, the percentage of random real pairings that suit less well."""
        passed = (self(given, made).T - self.quantiles[:-1]) / self.quantiles.diff().clamp(min=1e-12)
        return passed.clamp(0, 1).mean(1) * 100

    def calibrate(self, given: Tensor, made: Tensor) -> None:
        self.quantiles.copy_(self(given, made).flatten().quantile(torch.linspace(0, 1, QUANTILES).to(given)))
