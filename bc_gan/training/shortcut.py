"""A small network that stands in for "draw w, then describe the picture", at a thousandth of the cost."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bc_gan.training.embedding_critic import perceptron

EPOCHS, BATCH, RATE = 60, 128, 0.003


class Shortcut(nn.Module):
    def __init__(self, w_dim: int, width: int, feature_dim: int) -> None:
        super().__init__()
        self.layers = perceptron(w_dim, width, width, feature_dim).requires_grad_(False)

    def forward(self, w: Tensor) -> Tensor:
        return self.layers(w).float()

    def fit(self, w: Tensor, features: Tensor) -> None:
        optimizer = torch.optim.AdamW(self.requires_grad_(True).parameters(), RATE, fused=True)
        for epoch in range(EPOCHS):
            optimizer.param_groups[0]["lr"] = RATE * (1 - epoch / EPOCHS)
            for chosen in torch.randperm(len(w)).split(BATCH):
                F.smooth_l1_loss(self(w[chosen]), features[chosen].detach()).backward()
                optimizer.step()
                optimizer.zero_grad()
        self.requires_grad_(False)
