"""Decorrelating a frozen network's channels, which lets a small head on them learn in far fewer steps."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

DAMPING = 0.1  # of the mean variance: fainter directions are not blown up


class Whitening(nn.Module):
    """Keeps the `outputs` leading principal components of a feature map's channels, at about unit variance."""

    weight: Tensor
    bias: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(outputs, inputs, 1, 1))
        self.register_buffer("bias", torch.zeros(outputs))

    def fit(self, level: Tensor) -> None:
        samples = level.movedim(1, -1).flatten(0, 2).cpu().double()
        variances, directions = (part[..., -len(self.bias) :] for part in torch.linalg.eigh(samples.T.cov()))
        weight = (directions * (variances + DAMPING * variances.mean() + 1e-12).rsqrt()).T
        self.weight.copy_(weight[..., None, None])
        self.bias.copy_(-weight @ samples.mean(0))

    def forward(self, level: Tensor) -> Tensor:
        return F.conv2d(level, self.weight, self.bias)
