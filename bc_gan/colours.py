"""Colour names, and how much of a garment each one covers."""

from itertools import product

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
HUE_DOUBT, CHROMA_DOUBT = 6.0, 1.35  # degrees, and a factor


def colour_shares(images: Tensor) -> Tensor:
    """(batch, colours): the share of each garment that each name describes, by hue, chroma and brightness.

    Each pixel is named four times, a little duller or more vivid and to either side of its hue. So a colour that lies
    between two names, such as rust or khaki, counts plainly for neither, and steering passes over it.
    """
    small = F.adaptive_avg_pool2d(images, 32) / 2 + 0.5
    red, green, blue = small.unbind(1)
    value, chroma = small.amax(1), small.amax(1) - small.amin(1)
    hue = torch.atan2(3**0.5 * (green - blue), 2 * red - green - blue).rad2deg()
    inside = F.adaptive_avg_pool2d(garment_mask(images), 32).flatten(1) ** 8 + 1e-6  # edges are mixed with the ground
    shares = inside.new_zeros(len(images), len(COLOURS))
    for turn, vividness in product((-HUE_DOUBT, HUE_DOUBT), (1 / CHROMA_DOUBT, CHROMA_DOUBT)):
        names = _names((hue + turn) % 360, chroma * vividness, value + chroma * (vividness - 1) / 2)
        shares.scatter_add_(1, names.flatten(1), inside)
    return shares / shares.sum(1, keepdim=True)


def _names(hue: Tensor, chroma: Tensor, value: Tensor) -> Tensor:
    saturation = chroma / (value + 1e-6)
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
    return names
