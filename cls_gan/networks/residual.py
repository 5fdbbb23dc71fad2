"""The quick generator. It reads a frozen ResNet's features, and draws only the change."""

import math
from functools import lru_cache
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cls_gan.networks.config import NetworkConfig, Shortcuts
from cls_gan.networks.generator import Edited, Generator, LabelSlices, Mix

SLOPE = 0.2
LARGEST_LABEL = 1.0  # training stops here, and past it edits fade; so from here the change itself is scaled
NOISE_CHANNELS = 4
FEATURE_GAIN = 3.0  # brings a ResNet's activations near unit size


class Conv(nn.Module):
    """Weights of unit variance, scaled on use, so that one learning rate suits every layer."""

    def __init__(self, inputs: int, outputs: int, kernel: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.scale = gain / math.sqrt(inputs * kernel**2)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.weight * self.scale, self.bias, padding=self.weight.shape[-1] // 2)


class _ResNetUnit(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.second = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


class ResNet(nn.Module):
    """The first stages of a ResNet-18 with its batch norms folded in: maps at strides 4, 8, ..."""

    mean: Tensor
    std: Tensor

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(3, 1, 1))
        self.register_buffer("std", torch.ones(3, 1, 1))
        self.stem = nn.Conv2d(3, widths[0], 7, 2, 3)
        self.stages = nn.ModuleList(
            nn.Sequential(_ResNetUnit(a, b, 2 if level else 1), _ResNetUnit(b, b, 1))
            for level, (a, b) in enumerate(pairwise((widths[0], *widths)))
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = [F.max_pool2d(self.stem((pictures - self.mean) / self.std), 3, 2, 1).relu_()]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]


class AttributeHead(nn.Module):
    def __init__(self, inputs: int, width: int, attributes: int, places: int | None) -> None:
        super().__init__()
        self.narrow, self.spread = Conv(inputs, width, 1, FEATURE_GAIN), Conv(width, width, 3, math.sqrt(2))
        self.place = nn.Parameter(torch.zeros(width, places, places)) if places else None
        self.verdict = Conv(2 * width, attributes, 1)

    def forward(self, level: Tensor) -> Tensor:
        x = self.narrow(level)
        x = F.relu(self.spread(F.relu(x if self.place is None else x + self.place)))
        pooled = torch.cat([x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)], 1)
        return self.verdict(pooled).flatten(1).float()


class _Block(nn.Module):
    """A Tr-resnet block whose branch the label scales and shifts. With no norm, nothing can cancel the label."""

    def __init__(self, width: int, label_width: int, shortcuts: Shortcuts) -> None:
        super().__init__()
        self.first, self.second = Conv(width, width, 3, math.sqrt(2)), Conv(width, width, 3, math.sqrt(2))
        self.modulation = Conv(label_width, 2 * width, 1, 0.5 * math.sqrt(label_width))
        self.mix = Mix(width, shortcuts)

    def forward(self, x: Tensor, label: Tensor) -> Tensor:
        scale, shift = self.modulation(label).chunk(2, 1)
        return self.mix(x, self.second(F.leaky_relu_(torch.addcmul(shift, self.first(x), scale + 1), SLOPE)))


class _Level(nn.Module):
    def __init__(self, above: int, skip: Conv, blocks: int, labels: int, places: int | None, kind: Shortcuts) -> None:
        super().__init__()
        width = len(skip.weight)
        self.from_above = Conv(above, width, 1) if above else None
        self.from_encoder = skip if kind != "none" or not above else None  # its weights play the part of β
        self.place = nn.Parameter(torch.zeros(width, places, places)) if places else None
        self.blocks = nn.ModuleList(_Block(width, labels, kind) for _ in range(blocks))

    def forward(self, x: Tensor, skip: Tensor, label: Tensor) -> Tensor:
        parts = [_doubled(self.from_above(x))] if self.from_above else []
        parts += [self.from_encoder(skip)] if self.from_encoder else []
        parts += [] if self.place is None else [self.place.to(parts[0].dtype)]
        x = sum(parts[1:], parts[0])
        for block in self.blocks:
            x = block(x, label)
        return x


def _doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")


@lru_cache(4)
def _noise(sizes: tuple[tuple[int, int], ...]) -> list[Tensor]:
    """Kept, so that an export finds constants here and no random operator."""
    source = torch.Generator().manual_seed(0)
    return [torch.randn(1, *size, NOISE_CHANNELS, generator=source).movedim(3, 1) for size in sizes]


class ResidualGenerator(Generator):
    """`aligned_size` is the side of pictures whose parts are always in one place; None takes any size."""

    def __init__(self, config: NetworkConfig, attributes: int, aligned_size: int | None) -> None:
        super().__init__()
        self.content_encoder = ResNet(config.encoder_widths).requires_grad_(False)
        seen = config.encoder_widths[-1] + 4 * (3, *config.encoder_widths)[-2] + 3 * 16
        coarsest = aligned_size and aligned_size // config.stride
        self.attribute_encoder = AttributeHead(seen, config.attribute_width, attributes, coarsest)
        widths = config.decoder_widths
        self.noise_channels = noise = 0 if aligned_size else NOISE_CHANNELS
        skips = [
            Conv(a + noise, b, 1, FEATURE_GAIN) for a, b in zip(reversed(config.encoder_widths), widths, strict=False)
        ]
        skips.append(Conv(3 + noise, widths[-1], 3))
        places = [coarsest and coarsest << level if level < 2 else None for level in range(len(widths))]
        self.levels = nn.ModuleList(
            _Level(above, skip, blocks, 2 * attributes, side, config.shortcuts)
            for above, skip, blocks, side in zip((0, *widths), skips, config.decoder_blocks, places, strict=False)
        )
        self.output = Conv(widths[-1], 10, 1, 0.3)
        nn.init.zeros_(self.output.weight)

    def encode(self, pictures: Tensor, fresh_noise: bool = False) -> list[Tensor]:
        pictures = pictures.contiguous(memory_format=torch.channels_last)
        maps = [F.avg_pool2d(pictures, 2), *self.content_encoder(pictures)]
        if self.noise_channels:  # without it, nothing could place brush strokes in a blank sky
            noises = (
                [torch.randn_like(level[:, :1].expand(-1, NOISE_CHANNELS, -1, -1)) for level in maps]
                if fresh_noise
                else _noise(tuple((int(level.shape[2]), int(level.shape[3])) for level in maps))
            )
            for index, (level, noise) in enumerate(zip(maps, noises, strict=True)):
                joined = torch.cat([level, noise.to(level).expand(level.shape[0], -1, -1, -1)], 1)
                maps[index] = joined.contiguous(memory_format=torch.channels_last)
        return [pictures, *maps]

    def attribute_logits(self, content: list[Tensor]) -> Tensor:
        """The deepest features know little of colour and of small things, so E_a reads two finer maps as well."""
        finer, deepest = (level[:, : -self.noise_channels or None] for level in content[-2:])
        colours = F.adaptive_avg_pool2d(content[0], (4 * deepest.shape[2], 4 * deepest.shape[3]))
        return self.attribute_encoder(
            torch.cat([deepest, F.pixel_unshuffle(finer, 2), F.pixel_unshuffle(colours, 4)], 1)
        )

    def label_slices(self) -> dict[str, LabelSlices]:
        inputs = {name: LabelSlices(1, 0, 2) for name in self.state_dict() if name.endswith("modulation.weight")}
        return inputs | {f"attribute_encoder.verdict.{part}": LabelSlices(0) for part in ("weight", "bias")}

    def decode(self, content: list[Tensor], difference: Tensor) -> Edited:
        pictures, halved = content[0], content[1][:, :3]
        label = torch.cat([difference.relu(), (-difference).relu()], 1)[..., None, None]
        excess = (label.amax(1, keepdim=True) / LARGEST_LABEL).clamp(min=1)
        label, x = label.clamp(max=LARGEST_LABEL), content[-1]
        for level, skip in zip(self.levels, reversed(content), strict=False):
            x = level(x, skip, label)
        smooth, fine = self.output(x).float().split([6, 4], 1)
        colour, where, contrast, texture = _doubled(smooth).split([3, 1, 1, 1], 1)
        # The decoder never sees the finest pixels. To paint over them it must turn them down, at any resolution.
        grain = pictures - F.interpolate(F.avg_pool2d(halved, 2), scale_factor=4, mode="bilinear")
        where = torch.sigmoid(4 * where) * 2 * label.amax(1, keepdim=True).clamp(max=1) * excess**0.6
        change = colour + contrast * pictures + (2 * texture * grain + 0.25 * F.pixel_shuffle(fine, 2))
        return Edited(torch.addcmul(pictures, where, change), 1 + where * (contrast + 2 * texture))
