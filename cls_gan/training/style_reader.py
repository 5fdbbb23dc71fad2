"""The fixed classifier of the method `styles`: a ridge regression from a frozen network's pooled features."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gan_kit.backbones import PooledFeatures
from gan_kit.devices import fast_precision

SIZE, READ_AT_ONCE = 98, 16
RIDGE = 1e-3  # for each square
SURE = 0.8  # the lead of the wanted domain's score, past which nothing more is asked


class StyleReader(nn.Module):
    """Statistics alone draw a domain's strokes; this asks that the whole reads as that domain."""

    centre: Tensor
    weights: Tensor

    def __init__(self, network: str, domains: int) -> None:
        super().__init__()
        self.features = PooledFeatures(network, SIZE)
        width = self.features(torch.zeros(1, 3, SIZE, SIZE)).shape[1]
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("weights", torch.zeros(width, domains))

    def fit(self, squares: Tensor, domains: Tensor) -> None:
        with fast_precision(squares.device):
            x = F.normalize(torch.cat([self.features(part) for part in squares.split(READ_AT_ONCE)]))
        x = x - self.centre.copy_(x.mean(0))
        gram = x.T @ x + RIDGE * len(x) * torch.eye(x.shape[1], device=x.device)
        self.weights.copy_(torch.linalg.solve(gram, x.T @ F.one_hot(domains).to(x)))

    def forward(self, pictures: Tensor, targets: Tensor) -> Tensor:
        """The loss, for one-hot targets."""
        scores = ((F.normalize(self.features(pictures)) - self.centre) @ self.weights).float()
        return (SURE - (scores * targets).sum(1) + (scores - 10 * targets).amax(1)).relu().mean()
