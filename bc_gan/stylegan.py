"""StyleGAN2's generator in plain PyTorch: the mapping network f and the synthesis network g."""

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bc_gan.cards import stylegan_card
from bc_gan.descriptor import Codebook, descriptor_dim
from gan_kit.hub import HubModel
from gan_kit.settings import require_positive

SLOPE = 0.2
RELU_GAIN = math.sqrt(2)
MATTE_GAIN = 4.0  # steepens the matte's edge
GREYING = 0.8  # local detail is mostly lightness, which keeps a young network free of colour blotches


@dataclass(frozen=True)
class StyleGANConfig:
    """The shape of f and g. `widths` holds the channels at 4, 8, 16, ... px."""

    widths: tuple[int, ...] = (192, 192, 128, 64, 32)
    z_dim: int = 32
    w_dim: int = 128
    mapping_layers: int = 5
    mapping_width: int = 256
    mapping_rate: float = 1.0  # f learns at this share of the learning rate
    upsample_taps: tuple[int, ...] = (1, 1)
    projected_stem: bool = True  # the 4 px input is a linear map of w, not only a constant
    subpixel: bool = True  # the last block paints 2 x 2 pixels per position, doubling the size
    matte: bool = True  # g paints a garment and its outline, and lays it on pure white
    style_gain: float = 0.3  # how strongly w modulates a layer at the start
    semantic_dim: int = 384  # the width of the pretrained features that join a photo's code

    def __post_init__(self) -> None:
        require_positive(self, "z_dim", "w_dim", "mapping_layers", "mapping_width", "mapping_rate")
        if len(self.widths) < 2 or min(self.widths) < 1:
            raise ValueError(f"widths needs two or more positive numbers, got {self.widths}")
        if len(self.upsample_taps) % 2:
            raise ValueError(f"upsample_taps needs an even number of taps, got {self.upsample_taps}")

    @property
    def size(self) -> int:
        """The side of a generated picture, in pixels."""
        return int(2 ** (len(self.widths) + 1 + self.subpixel))


class EqualLinear(nn.Module):
    """A linear layer with StyleGAN's equalised learning rate."""

    def __init__(self, inputs: int, outputs: int, bias: float = 0.0, rate: float = 1.0, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / rate)
        self.bias = nn.Parameter(torch.full((outputs,), bias / rate))
        self.scale, self.rate = gain * rate / math.sqrt(inputs), rate

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight.T, beta=self.rate, alpha=self.scale)


class Mapping(nn.Module):
    """f: noise z to a style embedding w."""

    def __init__(self, config: StyleGANConfig) -> None:
        super().__init__()
        sizes = [config.z_dim] + [config.mapping_width] * (config.mapping_layers - 1)
        self.hidden = nn.ModuleList(
            EqualLinear(a, b, rate=config.mapping_rate, gain=RELU_GAIN) for a, b in pairwise(sizes)
        )
        self.out = EqualLinear(sizes[-1], config.w_dim, rate=config.mapping_rate)

    def forward(self, z: Tensor) -> Tensor:
        x = F.rms_norm(z, z.shape[-1:])
        for layer in self.hidden:
            x = F.leaky_relu(layer(x), SLOPE)
        return self.out(x)


class StyledConv(nn.Module):
    """Modulate, convolve, demodulate, add noise, activate.

    Scaling the activations equals scaling the weights, and lets the batch share one ordinary convolution.
    With `up`, the layer doubles the size, and the smoothing filter is folded into its kernel.
    """

    def __init__(self, inputs: int, outputs: int, config: StyleGANConfig, up: bool = False) -> None:
        super().__init__()
        self.style = EqualLinear(config.w_dim, inputs, bias=1.0, gain=config.style_gain)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.noise_gain = nn.Parameter(torch.zeros(outputs, 1, 1))
        self.spread: Tensor | None
        self.register_buffer("spread", _spread_matrix(config.upsample_taps) if up else None, persistent=False)
        self.spread_side = 0 if self.spread is None else math.isqrt(self.spread.shape[1])

    def forward(self, x: Tensor, w: Tensor, noise: Tensor) -> Tensor:
        style = self.style(w)
        norm = (F.linear(style.square(), self.weight.square().sum((2, 3))) + 1e-8).rsqrt() * RELU_GAIN
        x = x * style[:, :, None, None]
        if self.spread is None:
            x = F.conv2d(x, self.weight, padding=1)
        else:
            side = self.spread_side
            taps = self.weight.permute(1, 2, 3, 0).flatten(1, 2).contiguous()
            spread = self.spread.T.expand(taps.shape[0], -1, -1)
            kernel = torch.bmm(spread, taps).unflatten(1, (side, side)).permute(0, 3, 1, 2)  # channels-last
            x = F.conv_transpose2d(x, kernel, stride=2, padding=side // 2 - 1)
        # One small matrix product lays out bias and noise channels-last, and its gradient is another.
        noise = torch.stack([noise, torch.ones_like(noise)], -1)
        shift = noise @ torch.stack([self.noise_gain.flatten(), self.bias.flatten()])
        shift = shift.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)
        return F.leaky_relu_(torch.addcmul(shift, x, norm[:, :, None, None].to(x.dtype)), SLOPE)


def _spread_matrix(taps: tuple[int, ...]) -> Tensor:
    """The linear map from a flat 3 x 3 kernel to that kernel convolved with the filter."""
    line = torch.tensor(taps) * (2 / sum(taps))
    shifts = torch.stack([F.pad(line, (i, 2 - i)) for i in range(3)])
    return torch.kron(shifts, shifts)


class ToRGB(nn.Module):
    """A modulated 1 x 1 convolution to colours (and matte), for `scale` x `scale` pixels per position."""

    def __init__(self, inputs: int, config: StyleGANConfig, scale: int) -> None:
        super().__init__()
        self.style = EqualLinear(config.w_dim, inputs, bias=1.0, gain=config.style_gain)
        self.weight = nn.Parameter(torch.randn(3 + config.matte, inputs).repeat_interleave(scale**2, 0) * 0.1)
        self.bias = nn.Parameter(torch.zeros(3 + config.matte, 1, 1))
        self.scale = scale

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        weight = self.style(w)[:, :, None] * (self.weight.T / math.sqrt(x.shape[1]))
        colours = (x.flatten(2).mT @ weight).mT.unflatten(2, x.shape[2:])
        return F.pixel_shuffle(colours, self.scale).float() + self.bias


class Synthesis(nn.Module):
    """g: a style embedding w, and per-pixel noise, to a picture."""

    def __init__(self, config: StyleGANConfig) -> None:
        super().__init__()
        widths = config.widths
        self.constant = nn.Parameter(torch.randn(16 * widths[0]))
        self.stem = EqualLinear(config.w_dim, 16 * widths[0]) if config.projected_stem else None
        self.tint = EqualLinear(config.w_dim, 3, gain=config.style_gain) if config.matte else None
        self.ups = nn.ModuleList(StyledConv(a, b, config, up=True) for a, b in pairwise(widths))
        self.convs = nn.ModuleList(StyledConv(width, width, config) for width in widths)
        scales = [1] * (len(widths) - 1) + [1 + config.subpixel]
        self.to_rgbs = nn.ModuleList(ToRGB(width, config, scale) for width, scale in zip(widths, scales, strict=True))
        self.noise_sizes = [16] + [16 * 4**level for level in range(1, len(widths)) for _ in range(2)]
        self.noise_dim = sum(self.noise_sizes)

    def forward(self, w: Tensor, noise: Tensor | None = None) -> Tensor:
        """`w` is (batch, w_dim), or (batch, blocks, w_dim) to mix styles. `noise` is (batch, noise_dim)."""
        return self.paint(w, noise)[0]

    def paint(self, w: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The picture, and its matte (if any) before clamping: -1 and below is ground, 1 and above is garment."""
        if noise is None:
            noise = torch.randn(len(w), self.noise_dim, device=w.device)
        styles = w.unbind(1) if w.ndim == 3 else [w] * len(self.convs)
        noises = iter(noise.split(self.noise_sizes, 1))
        x = self.constant.expand(w.shape[0], -1)
        if self.stem is not None:
            x = x + self.stem(styles[0])
        x = self.convs[0](x.unflatten(1, (4, 4, -1)).permute(0, 3, 1, 2), styles[0], next(noises))
        canvas = self.to_rgbs[0](x, styles[0])
        for up, conv, to_rgb, style in zip(self.ups, self.convs[1:], self.to_rgbs[1:], styles[1:], strict=True):
            x = conv(up(x, style, next(noises)), style, next(noises))
            detail = to_rgb(x, style)
            canvas = detail + F.interpolate(canvas, size=detail.shape[2:], mode="bilinear")
        canvas = canvas.contiguous()
        colours, matte = canvas[:, :3], canvas[:, 3:] * MATTE_GAIN
        if self.tint is None:
            return colours, matte
        colours = colours.lerp(colours.mean(1, keepdim=True), GREYING) + self.tint(styles[-1])[:, :, None, None]
        return 1 + (colours - 1) * (matte.clamp(-1, 1) * 0.5 + 0.5), matte


class StyleGAN(HubModel):
    """f and g for one side of an outfit. `codebook`, once fitted, gives a real photo its w."""

    kind = "stylegan"
    config_class = StyleGANConfig
    config: StyleGANConfig

    def __init__(self, config: StyleGANConfig) -> None:
        super().__init__(config)
        self.mapping = Mapping(config)
        self.synthesis = Synthesis(config)
        self.codebook = Codebook(descriptor_dim() + config.semantic_dim, config.w_dim)

    def forward(self, z: Tensor, noise: Tensor | None = None) -> Tensor:
        return self.synthesis(self.mapping(z), noise)

    def card(self) -> str:
        return stylegan_card(self.config.size, self.about)
