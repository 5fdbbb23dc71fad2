"""The encoder e, in both flows. Each turns a given garment and a random w into the w of a match."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bc_gan.stylegan import SLOPE


class LatentEncoder(nn.Module):
    """Joins the given garment's look with f(z), and returns a step for z.

    A match is f(z + step), so it cannot leave the styles that g has learnt to draw.
    """

    def __init__(self, look_dim: int, z_dim: int, w_dim: int, width: int) -> None:
        super().__init__()
        self.given = nn.Linear(look_dim, width)
        self.sample = nn.Linear(z_dim + w_dim, width)
        self.gate = nn.Linear(look_dim, width)
        self.hidden = nn.Linear(width, width)
        self.out = nn.Linear(width, z_dim)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, look: Tensor, z: Tensor, w: Tensor) -> Tensor:
        x = F.leaky_relu(self.given(look) + self.sample(torch.cat([z, w], 1)), SLOPE)
        return self.out(F.leaky_relu(self.hidden(x) * (1 + self.gate(look)), SLOPE))


class _Unit(nn.Module):
    """An IR-SE unit: a residual pair of convolutions with squeeze and excitation."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.PReLU(outputs),
            nn.Conv2d(outputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        squeezed = max(1, outputs // 16)
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(outputs, squeezed, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(squeezed, outputs, 1, bias=False),
            nn.Sigmoid(),
        )
        self.shortcut = (
            nn.MaxPool2d(1, stride)
            if inputs == outputs
            else nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
        )

    def forward(self, x: Tensor) -> Tensor:
        branch = self.branch(x)
        return torch.addcmul(self.shortcut(x), branch, self.excite(branch))


class ImageEncoder(nn.Module):
    """The paper's e: pSp's single-W encoder, on the given garment stacked with g(f(z))."""

    centre: Tensor

    def __init__(self, widths: tuple[int, ...], units: tuple[int, ...], w_dim: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(6, widths[0], 3, padding=1, bias=False)]
        layers += [nn.BatchNorm2d(widths[0]), nn.PReLU(widths[0])]
        for inputs, outputs, count in zip(widths[:1] + widths[:-1], widths, units, strict=True):
            layers += [_Unit(inputs, outputs, 2), *(_Unit(outputs, outputs, 1) for _ in range(count - 1))]
        self.trunk = nn.Sequential(*layers)
        self.out = nn.Linear(widths[-1], w_dim)
        self.register_buffer("centre", torch.zeros(w_dim))  # the mean of f(z), as in pSp

    def forward(self, given: Tensor, sample: Tensor) -> Tensor:
        stacked = torch.cat([given, sample], 1).contiguous(memory_format=torch.channels_last)
        return self.centre + self.out(self.trunk(stacked).mean((2, 3)))
