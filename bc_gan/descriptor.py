"""A fixed, cheap description of a framed garment: outline, colours, texture and their layout."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GROUP_SIZES = {"outline": 32 * 32, "colour": 3, "spread": 3, "relief": 3 * 16 * 16, "texture": 2 * 8 * 8}
SEMANTICS_SIZE = 112  # at which a pretrained network reads a garment, in training


def descriptor_dim() -> int:
    return sum(GROUP_SIZES.values())


def opponent(images: Tensor) -> Tensor:
    """Lightness, red against green, and yellow against blue."""
    red, green, blue = images.unbind(1)
    return torch.stack([(red + green + blue) / 3, red - green, (red + green) / 2 - blue], 1)


def garment_mask(images: Tensor) -> Tensor:
    return ((0.985 - images.amin(1, keepdim=True)) / 0.05).clamp(0, 1)


def describe(images: Tensor) -> dict[str, Tensor]:
    """Named groups of features, each (batch, n), for pictures on a white ground."""
    colours = opponent(images)
    light = colours[:, :1]
    mask = garment_mask(images)
    area = mask.sum((2, 3)) + 1
    mean = (colours * mask).sum((2, 3)) / area
    relief = (colours - mean[:, :, None, None]) * mask
    spread = (relief.square().sum((2, 3)) / area + 1e-5).sqrt()
    inside = -F.max_pool2d(-F.avg_pool2d(mask, 2), 3, 1, 1)
    steps = torch.cat([light.diff(dim=2, append=light[:, :, -1:]), light.diff(dim=3, append=light[..., -1:])], 1)
    texture = F.avg_pool2d(steps.abs(), 2) * inside
    return {
        "outline": F.adaptive_avg_pool2d(mask, 32).flatten(1),
        "colour": mean,
        "spread": spread,
        "relief": F.adaptive_avg_pool2d(relief / (spread[:, :1, None, None] + 0.15), 16).flatten(1),
        "texture": (F.adaptive_avg_pool2d(texture, 8) + 1e-4).sqrt().flatten(1),
    }


class Codebook(nn.Module):
    """A fitted linear map from feature groups to a short code: their principal components."""

    mean: Tensor
    basis: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("basis", torch.zeros(inputs, outputs))

    @property
    def fitted(self) -> bool:
        return bool(self.basis.any())

    def fit(self, groups: Mapping[str, Tensor], weights: Mapping[str, float], whitening: float) -> None:
        """Give each group a spread of its weight. `whitening`, 0 to 1, evens out the components' spreads."""
        scale = torch.cat(
            [(weights[name] / (x.var(0).sum().sqrt() + 1e-3)).expand(x.shape[1]) for name, x in groups.items()]
        )
        features = torch.cat(list(groups.values()), 1)
        self.mean.copy_(features.mean(0).half())
        features = (features - self.mean) * scale
        rank = min(self.basis.shape[1], *features.shape)
        _, spreads, directions = torch.svd_lowrank(features, min(rank + 32, *features.shape), niter=4)
        basis = directions[:, :rank] * (spreads[:rank] + 1e-3 * spreads[0]) ** -whitening
        self.basis[:, :rank] = (scale[:, None] * basis / (features @ basis).std()).half()  # as it will be saved

    def forward(self, groups: Mapping[str, Tensor]) -> Tensor:
        with torch.autocast(self.mean.device.type, enabled=False):
            return (torch.cat(list(groups.values()), 1) - self.mean) @ self.basis


class Look(nn.Module):
    """A garment's look: its descriptor's principal components, fitted to one side's photos."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.codebook = Codebook(descriptor_dim(), outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.codebook(describe(images))
