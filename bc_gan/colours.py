"""Colour names, and how much of a garment each one covers."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bc_gan.descriptor import garment_mask

COLOURS = (
    "black",
    "grey",
    "white",
    "beige",
    "brown",
    "red",
    "pink",
    "orange",
    "yellow",
    "green",
    "blue",
    "navy",
    "purple",
)
SYNONYMS = {"gray": "grey", "cream": "beige", "tan": "beige", "violet": "purple", "navy blue": "navy"}


def colour_shares(images: Tensor) -> Tensor:
    """(batch, colours): the share of each garment that each name describes, by hue, chroma and brightness."""
    small = F.adaptive_avg_pool2d(images, 32) / 2 + 0.5
    red, green, blue = small.unbind(1)
    value = small.amax(1)
    chroma = value - small.amin(1)
    saturation = chroma / (value + 1e-6)
    hue = torch.atan2(3**0.5 * (green - blue), 2 * red - green - blue).rad2deg() % 360
    neutral = (chroma < 0.055) | (saturation < 0.09)
    warm, reddish = (hue >= 13) & (hue < 62), (hue >= 342) | (hue < 13)
    rules = [  # the first that holds names the pixel
        ("black", neutral & (value < 0.25)),
        ("white", neutral & (value > 0.85)),
        ("grey", neutral),
        ("pink", reddish & (value > 0.6) & (saturation < 0.5)),
        ("brown", reddish & (saturation < 0.4)),
        ("red", reddish),
        ("beige", warm & (value > 0.6) & (saturation < 0.36)),
        ("yellow", warm & (hue > 39) & (value > 0.65)),
        ("orange", warm & (value > 0.72) & (saturation > 0.55)),
        ("brown", warm & (hue < 45)),
        ("green", hue < 180),
        ("navy", (hue < 255) & (value < 0.37)),
        ("blue", hue < 250),
        ("purple", (hue < 310) | (value < 0.55)),
    ]
    names = torch.full_like(hue, COLOURS.index("pink"), dtype=torch.long)
    for name, holds in reversed(rules):
        names[holds] = COLOURS.index(name)
    inside = F.adaptive_avg_pool2d(garment_mask(images), 32).flatten(1) ** 8 + 1e-6  # edges are mixed with the ground
    shares = inside.new_zeros(len(images), len(COLOURS)).scatter_add_(1, names.flatten(1), inside)
    return shares / shares.sum(1, keepdim=True)
