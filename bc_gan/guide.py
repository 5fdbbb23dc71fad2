"""The guide foresees what g will draw from a w, so that `generate` can choose among seeds without drawing them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bc_gan.colours import COLOURS
from bc_gan.descriptor import garment_mask
from bc_gan.perceptrons import perceptron

SILHOUETTE = 16


class Guide(nn.Module):
    haze_limit: Tensor

    def __init__(self, w_dim: int, width: int, look_dim: int, categories: int) -> None:
        super().__init__()
        self.sizes = [look_dim, len(COLOURS), categories]
        self.foresight = perceptron(w_dim, width, width, sum(self.sizes))
        self.side = perceptron(SILHOUETTE**2, 64, 64, 1)  # from `silhouette`: above 0 for the given side
        self.register_buffer("haze_limit", torch.ones(()))
        self.requires_grad_(False)

    def forward(self, w: Tensor) -> list[Tensor]:
        """The look, the colour logits and the category logits."""
        return list(self.foresight(w).float().split(self.sizes, 1))


def silhouette(images: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(garment_mask(images), SILHOUETTE).flatten(1) * 2 - 1


def haze(matte: Tensor) -> Tensor:
    """The share of each picture where g is unsure of garment or ground. It is high between two cuts, on a ghost."""
    if not matte.numel():
        return matte.new_zeros(len(matte))
    unsure = (matte.abs() < 1).float()
    for axis in (2, 3):  # an ordinary edge is under three pixels wide
        unsure = unsure.unfold(axis, 3, 1).amin(-1)
    return unsure.mean((1, 2, 3))
