"""Each small patch of an edit is pulled to a real patch of its domain, one that is like it and like its source.

A mean statistic asks every picture for its share of all that a domain has, such as lettering in a sky. This leaves a
flat area flat, and draws an edge as the domain draws edges.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cls_gan.training.style_measures import Maps, StyleMeasures

GUIDANCE = 0.4  # how much the source counts beside the edit in the choice of a patch; at 0 edits fade to blank
READ_AT_ONCE = 8


class PatchBank(nn.Module):
    """A patch is the features of both frozen networks at one place, on a fine grid or on a coarse one."""

    centre: Tensor
    fine: Tensor
    coarse: Tensor

    def __init__(self, domains: int, count: int, measures: StyleMeasures) -> None:
        super().__init__()
        maps = measures(torch.zeros(1, 3, 32, 32))
        self.widths = [level.shape[1] for level in self._levels(maps)]
        self.register_buffer("centre", torch.zeros(sum(self.widths), 1, 1))
        for name, patches in zip(("fine", "coarse"), self._patches(maps), strict=True):
            self.register_buffer(name, torch.zeros(domains, count, patches.shape[2], dtype=torch.bfloat16))

    def study(self, squares: Tensor, measures: StyleMeasures) -> None:
        """`squares` takes the domains in turn."""
        domains, count = self.fine.shape[:2]
        levels = self._levels(measures(squares[: domains * READ_AT_ONCE]))
        self.centre.copy_(torch.cat([level.mean((0, 2, 3)) for level in levels])[:, None, None])
        each = -(-count * domains // len(squares))
        drawn = [
            [patches[:, torch.randint(patches.shape[1], (each,))] for patches in self._patches(measures(part))]
            for part in squares.split(READ_AT_ONCE)
        ]
        for bank, parts in zip((self.fine, self.coarse), zip(*drawn, strict=True), strict=True):
            bank.copy_(torch.cat(parts).unflatten(0, (-1, domains)).transpose(0, 1).flatten(1, 2)[:, :count])

    def forward(self, edits: Maps, sources: Maps, wanted: Tensor) -> Tensor:
        """The mean cosine distance to the chosen patches."""
        losses = []
        for made, given, bank in zip(
            self._patches(edits), self._patches(sources), (self.fine, self.coarse), strict=True
        ):
            with torch.no_grad():
                nearest = (made.add(given, alpha=GUIDANCE) @ bank[wanted].to(made.dtype).mT).argmax(2)
            losses.append(1 - (made * bank[wanted[:, None], nearest]).sum(2, dtype=torch.float).mean())
        return torch.stack(losses).sum()

    @staticmethod
    def _levels(maps: Maps) -> list[Tensor]:
        return [*maps.traits, *maps.textures[1:]]

    def _patches(self, maps: Maps) -> list[Tensor]:
        levels = zip(self._levels(maps), self.centre.split(self.widths), strict=True)
        units = [F.normalize(level - centre.to(level.dtype)).to(level.dtype) for level, centre in levels]
        side = maps.traits[0].shape[2]
        grids = {side: [x for x in units if x.shape[2] >= side], side // 2: [x for x in units if x.shape[2] < side]}
        return [
            torch.cat([F.interpolate(x, size).to(x.dtype) for x in parts], 1).flatten(2).mT / len(parts) ** 0.5
            for size, parts in grids.items()
        ]
