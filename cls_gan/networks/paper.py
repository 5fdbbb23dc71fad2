"""The generator as published: two plain encoders, and Tr-resnet drawing the whole picture."""

from itertools import pairwise
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cls_gan.networks.config import NetworkConfig, Shortcuts
from cls_gan.networks.generator import Edited, Generator, LabelSlices, Mix


class _InstanceNorm(nn.GroupNorm):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and x.shape[2] * x.shape[3] < 1024:  # on such maps the channels-last kernel is ten times slower
            return super().forward(x.contiguous()).contiguous(memory_format=torch.channels_last)
        return super().forward(x)


class _Doubling(nn.ConvTranspose2d):
    """A CPU takes twice as long unless the input channels fill its vectors, and with the label they do not."""

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        if not (missing := -self.in_channels % 16):
            return super().forward(x)
        weight = F.pad(self.weight.to(x.dtype), (0, 0, 0, 0, 0, 0, 0, missing))
        padding = cast(tuple[int, ...], self.padding)
        return F.conv_transpose2d(F.pad(x, (0, 0, 0, 0, 0, missing)), weight, self.bias, self.stride, padding)


class _ToPicture(nn.Conv2d):
    """A 7 x 7 convolution that draws 2 x 2 pixels at once, since three outputs leave most vector lanes idle."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, 3, 7, 1, 3)

    def forward(self, x: Tensor) -> Tensor:
        shifted = [F.pad(self.weight, (across, 1 - across, down, 1 - down)) for down in (0, 1) for across in (0, 1)]
        biases = cast(Tensor, self.bias).repeat_interleave(4)
        return F.pixel_shuffle(F.conv2d(x, torch.stack(shifted, 1).flatten(0, 1), biases, 2, 3), 2)


def _encoder(widths: tuple[int, ...]) -> nn.Sequential:
    convolutions = [nn.Conv2d(3, widths[0], 7, 1, 3, bias=False)]
    convolutions += [nn.Conv2d(a, b, 4, 2, 1, bias=False) for a, b in pairwise(widths)]
    return nn.Sequential(*(nn.Sequential(c, _InstanceNorm(c.out_channels), nn.ReLU(True)) for c in convolutions))


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    """One norm over all channels: instance norm would cancel a label that is constant over the picture."""
    return nn.Sequential(convolution, nn.GroupNorm(1, convolution.out_channels))


class _Block(nn.Module):
    """Eqs. 1 and 2. At stride 1, a transposed convolution is an ordinary one with its kernel turned."""

    def __init__(self, inputs: int, width: int, up: bool, shortcuts: Shortcuts) -> None:
        super().__init__()
        first = _Doubling(inputs, width, 4, 2, 1) if up else nn.Conv2d(inputs, width, 3, 1, 1)
        self.branch = nn.Sequential(_normalised(first), nn.ReLU(True), _normalised(nn.Conv2d(width, width, 3, 1, 1)))
        resized = up and shortcuts != "none"
        self.shortcut = _normalised(_Doubling(inputs, width, 2, 2)) if resized else nn.Identity()
        self.mix = Mix(width, shortcuts)

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(self.shortcut(x), self.branch(x)).relu_()


class PaperGenerator(Generator):
    def __init__(self, config: NetworkConfig, attributes: int) -> None:
        super().__init__()
        encoder, decoder, self.shortcuts = config.encoder_widths, config.decoder_widths, config.shortcuts
        self.content_encoder, self.content_width = _encoder(encoder), encoder[-1]
        narrow = tuple(max(1, width * config.attribute_width // encoder[-1]) for width in encoder)
        pooled = nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(16 * narrow[-1], attributes)
        self.attribute_encoder = nn.Sequential(_encoder(narrow), *pooled)
        self.decoder = nn.ModuleList(
            nn.Sequential(*(_Block(b if i else a, b, i == 0, config.shortcuts) for i in range(blocks)))
            for (a, b), blocks in zip(
                pairwise((encoder[-1] + attributes, *decoder)), config.decoder_blocks, strict=True
            )
        )
        if config.shortcuts == "weighted":
            self.beta = nn.Parameter(torch.rand(decoder[0], 1, 1))
        self.output = _ToPicture(decoder[-1])

    def encode(self, pictures: Tensor, fresh_noise: bool = False) -> list[Tensor]:
        skip = self.content_encoder[:-1](pictures.contiguous(memory_format=torch.channels_last))
        return [pictures, skip, self.content_encoder[-1](skip)]

    def attribute_logits(self, content: list[Tensor]) -> Tensor:
        return self.attribute_encoder(content[0]).float()

    def label_slices(self) -> dict[str, LabelSlices]:
        inputs = dict.fromkeys(
            ("decoder.0.0.branch.0.0.weight", "decoder.0.0.shortcut.0.weight"), LabelSlices(0, self.content_width)
        )
        return inputs | {f"attribute_encoder.3.{part}": LabelSlices(0) for part in ("weight", "bias")}

    def decode(self, content: list[Tensor], difference: Tensor) -> Edited:
        _, skip, x = content
        x = x.expand(difference.shape[0], -1, -1, -1)
        label = difference.to(x.dtype)[..., None, None].expand(-1, -1, *x.shape[2:])
        x = self.decoder[0](torch.cat([x, label], 1).contiguous(memory_format=torch.channels_last))
        if self.shortcuts == "weighted":
            x = torch.addcmul(x, self.beta.to(x.dtype), skip)
        for stage in self.decoder[1:]:
            x = stage(x)
        pictures = self.output(x).float().tanh()
        return Edited(pictures, torch.ones_like(pictures[:, :1]))
