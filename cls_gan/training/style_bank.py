"""What squares of each domain are like: the targets of the method `styles`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cls_gan.training.style_measures import OUTLINE_WEIGHTS, Maps, StyleMeasures, fringe, grain, outline

MOTIFS, MEMBERS = 32, 10  # a domain has so many motifs, each the mean of so many like squares
BLENDED = 3  # motifs in a target
TYPICAL = 0.4  # how much squares are preferred that show their domain plainly
CALM_SHARE = 0.1
READ_AT_ONCE = 8


class Style(NamedTuple):
    """Each tensor has a row a picture, and each list a tensor a level."""

    colour: Tensor
    traits: list[Tensor]
    means: list[Tensor]
    covariances: list[Tensor]

    @classmethod
    def of(cls, pictures: Tensor, maps: Maps) -> Style:
        return cls(pictures.mean((2, 3)), StyleMeasures.traits(maps), *StyleMeasures.textures(maps))

    def parts(self) -> list[Tensor]:
        return [self.colour, *self.traits, *self.means, *self.covariances]


class StyleBank(nn.Module):
    """A sky is held to a domain's calm squares and a wood to its busy ones, so a picture keeps its own palette."""

    outlines: Tensor  # each domain's mean and spread of `outline`
    keys: Tensor  # its motifs' outlines, standardised
    motifs: Tensor  # and their `Style`, flat
    grains: Tensor  # its `grain` where it is calm
    fringes: Tensor

    def __init__(self, domains: int, measures: StyleMeasures) -> None:
        super().__init__()
        blank = torch.zeros(1, 3, 32, 32)
        style = Style.of(blank, measures(blank))
        self.sizes, self.levels = [part.shape[1] for part in style.parts()], (len(style.traits), len(style.means))
        self.register_buffer("outlines", torch.zeros(domains, 2, len(OUTLINE_WEIGHTS)))
        self.register_buffer("keys", torch.zeros(domains, MOTIFS, len(OUTLINE_WEIGHTS)))
        self.register_buffer("motifs", torch.zeros(domains, MOTIFS, sum(self.sizes), dtype=torch.bfloat16))
        self.register_buffer("grains", torch.zeros(domains))
        self.register_buffer("fringes", torch.zeros(domains))

    def study(self, domain: int, squares: Tensor, others: Tensor, measures: StyleMeasures, contrast: float) -> None:
        """Fill in one domain. `others` is the `centre` of all domains, from which its motifs are moved away."""
        outlines = outline(squares)
        mean, spread = outlines.mean(0), (outlines.std(0) + 1e-3) / outlines.new_tensor(OUTLINE_WEIGHTS)
        self.outlines[domain], keys = torch.stack([mean, spread]), (outlines - mean) / spread
        styles, count = self._styles(squares, measures), len(others)
        away = styles[:, :count].mean(0) - others
        away[: self.sizes[0]] = 0  # the colour is not overdone
        plainness = styles[:, :count] @ away
        plainness = (plainness - plainness.mean()) / (plainness.std() + 1e-9)
        costs = (torch.cdist(keys[:MOTIFS], keys).square() + 1).log() - TYPICAL * plainness
        motifs = styles[costs.topk(MEMBERS, largest=False).indices].mean(1)
        motifs[:, :count] += contrast * away
        self.keys[domain], self.motifs[domain] = keys[:MOTIFS], motifs
        self.grains[domain], self.fringes[domain] = (
            grain(squares).quantile(CALM_SHARE),
            fringe(squares).mean((1, 2)).median(),
        )

    def centre(self, squares: Tensor, measures: StyleMeasures) -> Tensor:
        """The mean of all that a `Style` holds before its covariances."""
        return self._styles(squares, measures)[:, : sum(self.sizes[: 1 + sum(self.levels)])].mean(0)

    def colours(self, domains: Tensor) -> Tensor:
        return self.motifs[..., : self.sizes[0]].float().mean(1)[domains]

    def targets(self, pictures: Tensor, sources: Tensor, wanted: Tensor) -> Style:
        """The motifs that stand in the `wanted` domains where these pictures stand in their own."""
        mean, spread = self.outlines[sources].unbind(1)
        distances = (self.keys[wanted] - ((outline(pictures) - mean) / spread)[:, None]).square().sum(2)
        flat = self.motifs[wanted[:, None], distances.topk(BLENDED, largest=False).indices].float().mean(1)
        (colour, *parts), (traits, textures) = flat.split(self.sizes, 1), self.levels
        return Style(colour, parts[:traits], [x.relu() for x in parts[traits:-textures]], parts[-textures:])

    @staticmethod
    def _styles(squares: Tensor, measures: StyleMeasures) -> Tensor:
        batches = squares.split(READ_AT_ONCE)
        return torch.cat([torch.cat(Style.of(x, measures(x)).parts(), 1) for x in batches])
