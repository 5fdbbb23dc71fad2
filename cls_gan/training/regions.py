"""Where in an aligned picture each attribute lives, and windows onto those places."""

from collections.abc import Collection

import torch
import torch.nn.functional as F
from torch import Tensor

from cls_gan.attributes import Attributes

SIDE = 32
FACE_CENTRE, FACE_RADII = (0.5, 0.6), (0.27, 0.35)  # an ellipse from brow to chin, in the aligned square


def appearance(pictures: Tensor) -> Tensor:
    """Lightness, warmth and edge strength on a small grid, the same for a picture and its mirror image."""
    grey = pictures.mean(1, keepdim=True)
    edges = (grey - F.avg_pool2d(grey, 5, 1, 2, count_include_pad=False)).abs()
    looks = F.adaptive_avg_pool2d(torch.cat([grey, pictures[:, :1] - pictures[:, 2:], edges], 1), SIDE)
    return (looks + looks.flip(3)) / 2


def palette(pictures: Tensor) -> Tensor:
    """A scene has no fixed places: its appearance is the root of its colour histogram, (batch, 216, 1, 1)."""
    red, green, blue = ((F.adaptive_avg_pool2d(pictures, SIDE) + 1) * 2.999).long().flatten(2).unbind(1)
    return F.one_hot(36 * red + 6 * green + blue, 216).float().mean(1).sqrt()[..., None, None]


def face_oval(device: torch.device | None = None) -> Tensor:
    line = (torch.arange(SIDE, device=device) + 0.5) / SIDE
    across, down = ((line - centre) / radius for centre, radius in zip(FACE_CENTRE, FACE_RADII, strict=True))
    return (4 * (1.1 - across.hypot(down[:, None]))).clamp(0, 1)


def attribute_regions(looks: Tensor, labels: Tensor, attributes: Attributes, face_only: Collection[str]) -> Tensor:
    """(n, SIDE, SIDE) in [0, 1]: how much each attribute moves the `appearance`, the other attributes held fixed.

    Rivals share most of their regions, since one replaces another.
    """
    inputs = labels.float() - labels.float().mean(0)
    outputs = ((looks - looks.mean(0)) / (looks.std(0, correction=0) + 1e-3)).flatten(1)
    effects = torch.linalg.solve(inputs.T @ inputs + torch.eye(inputs.shape[1]), inputs.T @ outputs)
    strength = effects.unflatten(1, looks.shape[1:]).norm(dim=1, keepdim=True)
    strength = F.avg_pool2d(F.max_pool2d(strength, 3, 1, 1), 3, 1, 1, count_include_pad=False)[:, 0]
    low, high = strength.flatten(1).quantile(torch.tensor([0.2, 0.98]), 1)[..., None, None]
    regions = ((strength - low) / (high - low + 1e-6)).clamp(0, 1)
    regions = regions.maximum(0.8 * (attributes.rivals()[..., None, None] * regions).amax(1))
    regions[[name in face_only for name in attributes.names]] = face_oval() * 0.7
    return regions.clamp(min=1e-3)


def linear_readers(looks: Tensor, labels: Tensor, regions: Tensor) -> Tensor:
    """For each attribute, the ridge regression from the `appearance` within its region to its label: (pixels, n)."""
    inputs, spread = (looks - looks.mean(0)).flatten(1), looks.std(0, correction=0).flatten() + 1e-3
    inputs, readers = inputs / spread, torch.zeros(len(spread), len(regions))
    for index, region in enumerate(regions):
        inside = (region > 0.5).expand(looks.shape[1:]).flatten()
        own = inputs[:, inside]
        gram = own.T @ own + len(own) * torch.eye(own.shape[1])
        readers[inside, index] = torch.linalg.solve(gram, own.T @ labels[:, index].float()) / spread[inside]
    return readers


def fitted_regions(regions: Tensor, pictures: Tensor) -> Tensor:
    """Beyond the face, each region grows over what has the colour of its core, such as long hair."""
    colours, core = F.adaptive_avg_pool2d(pictures, SIDE), regions[:, None] ** 6
    core = core / core.sum((2, 3), keepdim=True)
    distances = (colours - (core * colours).sum((2, 3), keepdim=True)).square().sum(1)
    alike = (-distances / (2 * (core[:, 0] * distances).sum((1, 2), keepdim=True) + 0.02)).exp()
    return (
        (regions ** (2 - 1.8 * alike) * (regions / 0.15).clamp(max=1))
        .lerp(regions, face_oval(regions.device))
        .clamp(min=1e-3)
    )


def random_windows(regions: Tensor, smallest: float, side: int) -> Tensor:
    """A sampling grid for each region: a square that spans from `smallest` to all of the picture, near the region."""
    count, device = len(regions), regions.device
    cells = (
        (regions**2 / torch.empty_like(regions).exponential_()).flatten(1).argmax(1, keepdim=True)
    )  # drawn by weight
    centres = (torch.cat([cells % SIDE, cells // SIDE], 1) + torch.rand(count, 2, device=device)) / SIDE * 2 - 1
    reach = smallest ** torch.rand(count, 1, device=device)
    centres = centres.clamp(reach - 1, 1 - reach)
    line = (torch.arange(side, device=device) + 0.5) / side * 2 - 1
    square = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)
    return centres[:, None, None] + reach[:, None, None] * square


def through(windows: Tensor, pictures: Tensor) -> Tensor:
    return F.grid_sample(pictures, windows, padding_mode="border", align_corners=False)
