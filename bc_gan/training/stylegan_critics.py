"""Critics of pictures, and the augmentation that keeps them from learning a small set by heart."""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from bc_gan.stylegan import RELU_GAIN, SLOPE, EqualLinear, StyleGANConfig
from gan_kit.training.views import Views, shifts

INPUT_GAIN = 2.0  # the feature critic's Lipschitz bound
GRAIN_GAIN = 16.0
ZOOMED_SHARE = 0.6


class EqualConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, activate: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs)) if activate else None
        self.scale = (RELU_GAIN if activate else 1) / math.sqrt(inputs * kernel**2)
        self.stride, self.padding = stride, kernel // 2 if stride == 1 else 0

    def forward(self, x: Tensor) -> Tensor:
        x = F.conv2d(x, self.weight * self.scale, self.bias, self.stride, self.padding)
        return x if self.bias is None else F.leaky_relu(x, SLOPE)


def _blur(x: Tensor, padding: int, stride: int = 1) -> Tensor:
    line = (4 - torch.arange(-3, 4, 2, dtype=x.dtype, device=x.device).abs()) / 8  # 1, 3, 3, 1
    return F.conv2d(x, line.outer(line).expand(x.shape[1], 1, 4, 4), None, stride, padding, groups=x.shape[1])


class _DownBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = EqualConv(inputs, inputs, 3)
        self.second = EqualConv(inputs, outputs, 3, stride=2)
        self.skip = EqualConv(inputs, outputs, 1, activate=False)

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(_blur(self.first(x), 2)) + self.skip(_blur(x, 1, stride=2))) * math.sqrt(0.5)


class PixelCritic(nn.Module):
    """StyleGAN2's residual discriminator. `widths` holds the channels at 4, 8, ... px, up to the picture's size."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        blocks = [_DownBlock(a, b) for a, b in pairwise(reversed(widths))]
        self.trunk = nn.Sequential(EqualConv(3, widths[-1], 1), *blocks)
        self.head = nn.Sequential(
            EqualConv(widths[0] + 1, widths[0], 3),
            nn.Flatten(),
            EqualLinear(16 * widths[0], widths[0], gain=RELU_GAIN),
            nn.LeakyReLU(SLOPE),
            EqualLinear(widths[0], 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        x = self.trunk(images.contiguous(memory_format=torch.channels_last))
        group = math.gcd(len(x), 4)
        variety = (x.float().unflatten(0, (group, -1)).var(0, correction=0) + 1e-8).sqrt().mean((1, 2, 3))
        variety = variety.repeat(group).to(x.dtype).view(-1, 1, 1, 1).expand(-1, 1, 4, 4)
        return self.head(torch.cat([x, variety], 1)).float().flatten()


class _PatchHead(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, condition_dim: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            spectral_norm(nn.Conv2d(inputs, width, stride, stride)),
            nn.LeakyReLU(SLOPE),
            spectral_norm(nn.Conv2d(width, width, 3, padding=1)),
            nn.LeakyReLU(SLOPE),
        )
        self.verdict = spectral_norm(nn.Linear(width, 1))
        self.projection = spectral_norm(nn.Linear(condition_dim, width, bias=False))

    def forward(self, level: Tensor, condition: Tensor) -> Tensor:
        patches = self.trunk(level).flatten(2).mT
        return (self.verdict(patches) + patches @ self.projection(condition)[:, :, None]).float()


class FeatureCritic(nn.Module):
    """Small patch critics on a frozen network's feature maps, one a level.

    They see the leading components of w too, and so can ask for denim's details on jeans and not on skirts.
    And they know which fakes are reconstructions: else g would make up for smooth reconstructions with harsh samples.
    """

    def __init__(self, channels: list[int], width: int, condition_dim: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            _PatchHead(inputs, width, 1 if level else 2, condition_dim) for level, inputs in enumerate(channels)
        )

    def forward(self, maps: list[Tensor], condition: Tensor) -> list[Tensor]:
        return [head(level * INPUT_GAIN, condition) for head, level in zip(self.heads, maps, strict=True)]


class GrainCritic(nn.Module):
    """A patch critic of the finest detail, faint detail most of all.

    A frozen network lets a faint weave of dots pass for real cloth, so without this g covers plain garments in it.
    """

    def __init__(self, width: int, condition_dim: int) -> None:
        super().__init__()
        self.first = spectral_norm(nn.Conv2d(2, width, 8, 4, 2))
        self.head = _PatchHead(width, width, 2, condition_dim)
        for name, parameter in self.named_parameters():
            if name.endswith("original"):
                nn.init.normal_(parameter)  # the norm undoes the scale, and Muon's rate suits unit variance

    def forward(self, pictures: Tensor, condition: Tensor) -> Tensor:
        x = torch.stack([pictures.mean(1), pictures[:, 0] - pictures[:, 2]], 1)
        fine = x - F.interpolate(F.avg_pool2d(x, 4), scale_factor=4, mode="bilinear")
        fine = 3 * F.softsign(GRAIN_GAIN * fine).contiguous(memory_format=torch.channels_last)
        return self.head(self.first(fine).abs() * INPUT_GAIN, condition)


def random_views(pictures: Tensor, zoom: float) -> Views:
    """A mirroring and an enlargement, for real and made pictures alike: g must fool a frozen network in every view."""
    size, (enlarged, share) = pictures.shape[-1], torch.rand(2, len(pictures), device=pictures.device)
    return Views(size, size, size / (1 + (zoom - 1) * (0.15 + 0.85 * share) * (enlarged < ZOOMED_SHARE)))


def augment(images: Tensor) -> Tensor:
    """Random, differentiable changes of brightness, saturation, contrast and position."""
    brightness, saturation, contrast = torch.rand(3, len(images), 1, 1, 1, device=images.device)
    images = shifts(images, images.shape[-1] // 8)(images)
    images = images.mean(1, keepdim=True).lerp(images, 2 * saturation)
    return images.mean((1, 2, 3), keepdim=True).lerp(images, contrast + 0.5) + brightness - 0.5


def critic_widths(config: StyleGANConfig) -> tuple[int, ...]:
    """A pixel critic's widths that mirror the generator's."""
    return config.widths + (max(1, config.widths[-1] // 2),) * config.subpixel
