"""D and C of the quick recipe: small heads on a frozen network's feature maps, which share their trunks."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from cls_gan.networks.whitening import Whitening

SLOPE = 0.2
INPUT_GAIN = 2.0
LONGEST_DIRECTION = 3.0
WAVES = 3  # octaves of the code for a patch's place


class Verdicts(NamedTuple):
    patches: list[Tensor]  # D, for each level: (batch, 2, height, width); "is real", and "shows what was asked"
    classes: Tensor  # C: (batch, 1 + n); the first logit says that the attributes are a real photo's


def _bounded(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 if stride == 1 else 0)
    nn.init.normal_(convolution.weight)  # the norm undoes the scale, and Muon's rate suits unit variance
    return spectral_norm(convolution)


class _Head(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, context: int, labels: int) -> None:
        super().__init__()
        self.whiten = Whitening(inputs, inputs)
        self.first, self.second = _bounded(inputs, width, stride, stride), _bounded(width, width, 3)
        self.context = _bounded(context, width, 1) if context else None
        self.place = nn.Conv2d(4 * WAVES, width, 1, bias=False)
        self.realism = nn.Parameter(torch.randn(width) / width**0.5)
        self.projection = nn.Linear(labels, width)

    def forward(self, level: Tensor, deeper: Tensor, places: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        x = self.first(self.whiten(level) * INPUT_GAIN)
        x = x + self.place(F.adaptive_avg_pool2d(places, x.shape[2:]))
        if self.context:
            x = x + F.interpolate(self.context(deeper), x.shape[2:])
        x = F.leaky_relu(self.second(F.leaky_relu(x, SLOPE)), SLOPE)
        directions = torch.stack([self.realism.expand(len(x), -1), self.projection(label).float()], 1)
        directions = directions / (directions.norm(dim=2, keepdim=True) / LONGEST_DIRECTION).clamp(min=1)
        return (directions @ x.flatten(2)).unflatten(2, x.shape[2:]).float(), x


class FeatureCritic(nn.Module):
    """D is told the difference label, and so asks of each edit what real photos with that attribute show. C is not."""

    def __init__(self, channels: list[int], widths: tuple[int, ...], attributes: int, aligned: bool) -> None:
        super().__init__()
        self.aligned, widths = aligned, widths + widths[-1:] * (len(channels) - len(widths))
        self.heads = nn.ModuleList(
            _Head(inputs, width, 1 if level else 2, context, 2 * attributes)
            for level, (inputs, width, context) in enumerate(zip(channels, widths, (*widths[1:], 0), strict=True))
        )
        self.classifier = nn.Linear(2 * sum(widths), 1 + attributes)

    def adapt(self, maps: list[Tensor]) -> None:
        """Fit the heads' inputs to the feature maps of some real photos."""
        for head, level in zip(self.heads, maps, strict=True):
            head.whiten.fit(level)  # type: ignore[operator, union-attr]

    def whitened(self, maps: list[Tensor]) -> list[Tensor]:
        return [head.whiten(level) for head, level in zip(self.heads, maps, strict=True)]  # type: ignore[operator]

    def forward(self, maps: list[Tensor], windows: Tensor, difference: Tensor) -> Verdicts:
        grid = F.avg_pool2d(windows.permute(0, 3, 1, 2), 8) * self.aligned
        angles = torch.cat([grid * 2.0**octave * torch.pi / 2 for octave in range(WAVES)], 1)
        places = torch.cat([angles.sin(), angles.cos()], 1)
        label = torch.cat([difference.relu(), (-difference).relu()], 1)
        patches, pooled, x = [], [], maps[-1]
        for head, level in zip(self.heads[::-1], maps[::-1], strict=True):
            verdict, x = head(level, x, places, label)
            patches.append(verdict)
            pooled += [x.mean((2, 3)), x.amax((2, 3))]
        return Verdicts(patches, self.classifier(torch.cat(pooled, 1)).float())
