"""What the method `styles` measures in a picture."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cls_gan.networks.whitening import Whitening
from cls_gan.training.recipes import StyleRecipe
from gan_kit.backbones import FeatureMaps
from gan_kit.lpips import Layers

GROUP = 128  # covariances are taken within groups of so many channels, which keeps them small
DAMPING = 0.2  # of a level's mean variance: a channel that seldom fires is not blown up
FAINT_HUE = 0.05
OUTLINE_WEIGHTS = (0.9, 0.9, 0.7, 0.8, 0.3, 0.3, 2.2, 0.8)


class Maps(NamedTuple):
    traits: list[Tensor]  # the ResNet's, whitened
    textures: list[Tensor]  # VGG's, scaled
    content: Tensor  # the ResNet's deepest, as it is


class StyleMeasures(nn.Module):
    """Two frozen networks. The ResNet's statistics tell domains apart, and VGG's draw clean strokes and lines."""

    def __init__(self, recipe: StyleRecipe) -> None:
        super().__init__()
        self.features, self.layers = FeatureMaps(recipe.backbone), Layers(recipe.textures, recipe.texture_layers)
        self.whiten = nn.ModuleList(Whitening(width, width) for width in self.features.channels)
        widths = [level.shape[1] for level in self.layers.maps(torch.zeros(1, 3, 32, 32))]
        self.scales = nn.ParameterList(torch.ones(width, 1, 1) for width in widths)
        self.requires_grad_(False)

    def adapt(self, pictures: Tensor) -> None:
        for whiten, level in zip(self.whiten, self.features(pictures), strict=True):
            whiten.fit(level)  # type: ignore[operator]
        for scale, level in zip(self.scales, self.layers.maps(pictures), strict=True):
            variances = level.var((0, 2, 3))
            scale.copy_((variances + DAMPING * variances.mean() + 1e-12).rsqrt()[:, None, None])

    def forward(self, pictures: Tensor) -> Maps:
        plain = self.features(pictures)
        traits = [whiten(level) for whiten, level in zip(self.whiten, plain, strict=True)]
        levels = zip(self.scales, self.layers.maps(pictures), strict=True)
        return Maps(traits, [level * scale.to(level.dtype) for scale, level in levels], plain[-1])

    @staticmethod
    def traits(maps: Maps) -> list[Tensor]:
        """For each of the ResNet's levels, the channels' means and spreads."""
        moments = (torch.var_mean(level.float(), (2, 3)) for level in maps.traits)
        return [torch.cat([mean, (variance + 1e-3).sqrt()], 1) for variance, mean in moments]

    @staticmethod
    def textures(maps: Maps) -> tuple[list[Tensor], list[Tensor]]:
        """For each of VGG's levels, the channels' means; and their covariances, flat."""
        means, covariances = [], []
        for level in maps.textures:
            x = level.flatten(2)
            means.append((mean := x.mean(2)).float())
            x = (x - mean[..., None]).unflatten(1, (-1, math.gcd(x.shape[1], GROUP))) / x.shape[2] ** 0.5
            covariances.append((x @ x.mT).float().flatten(1))
        return means, covariances


def outline(pictures: Tensor) -> Tensor:
    """What a style keeps of a square: its colour, how much that varies, and how busy it is in all and where calm."""
    red, green, blue = pictures.unbind(1)
    colours = F.avg_pool2d(torch.stack([pictures.mean(1), red - blue, 2 * green - red - blue], 1), 4)
    grey = colours[:, :1]
    edges = (grey - F.interpolate(F.avg_pool2d(grey, 4), grey.shape[2:], mode="bilinear")).abs().flatten(1)
    calm = edges.sort(1).values[:, 3 * edges.shape[1] // 10, None]
    spreads = torch.cat([colours.std((2, 3)) + 0.02, edges.mean(1, keepdim=True) + 0.005, calm + 0.002], 1)
    return torch.cat([colours.mean((2, 3)), spreads.log()], 1).float()


def grain(pictures: Tensor) -> Tensor:
    """The strength of fine light and shade, in cells of 8 px."""
    return (F.avg_pool2d(fine(pictures.mean(1, keepdim=True), 5).square(), 8, 4) + 1e-6).sqrt()


def fringe(pictures: Tensor) -> Tensor:
    """For each pixel, the strength of fine changes of hue."""
    return fine(pictures - pictures.mean(1, keepdim=True), 5).abs().mean(1)


def blot_loss(fakes: Tensor, sources: Tensor) -> Tensor:
    """Patches of a hue that the source lacks there. A domain's mean holds a little of each, such as a seal's red."""
    hues = (F.avg_pool2d(x - x.mean(1, keepdim=True), 4) for x in (fakes, sources))
    made, given = ((x - x.mean((2, 3), keepdim=True)).square().sum(1).add(1e-6).sqrt() for x in hues)
    return (made - 1.2 * given - FAINT_HUE).relu().mean()


def shape_loss(fakes: Tensor, sources: Tensor) -> Tensor:
    """One less the correlation of light and shade at 3 to 20 px, by which things are recognised."""
    a, b = (fine(F.avg_pool2d(x.mean(1, keepdim=True), 3), 7).flatten(1) for x in (fakes, sources))
    shared, first, second = ((x * y).mean(1) + 4e-4 for x, y in ((a, b), (a, a), (b, b)))
    return (1 - shared / (first * second).sqrt()).mean()


def fine(x: Tensor, side: int) -> Tensor:
    return x - F.avg_pool2d(x, side, 1, side // 2, count_include_pad=False)
