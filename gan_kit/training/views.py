"""Random squares of pictures, each its own, cut by two matrix products on the pictures' device."""

import torch
from torch import Tensor

from gan_kit.devices import in_float32


class Views:
    """For each of `spans`, a square of that many pixels out of pictures of `full`, resampled to `side`.

    The filter is bicubic, and antialiased where it shrinks. A square may lie `reach` pixels past the edge, which is
    then repeated. A shorter batch gets the first views, so that a photo and its likeness can share one.
    """

    def __init__(self, full: int, side: int, spans: Tensor, reach: int = 0, mirror: bool = True) -> None:
        spans, device = spans.round()[:, None, None], spans.device
        corners = (torch.rand(len(spans), 2, 1, device=device) * (full - spans + 2 * reach + 1)).floor() - reach
        line = torch.arange(side, device=device) + 0.5
        across = line.where(torch.rand(len(spans), 1, device=device) >= mirror / 2, side - line)
        centres = corners + spans / side * torch.stack([line.expand_as(across), across], 1) - 0.5
        gaps = (torch.arange(full, device=device) - centres.clamp(0, full - 1)[..., None]).abs()
        gaps = (gaps / (spans[..., None] / side).clamp(min=1)).clamp(max=2)
        weights = torch.where(gaps < 1, (1.5 * gaps - 2.5) * gaps**2 + 1, (0.5 - 0.5 * gaps) * (gaps - 2) ** 2)
        self.rows, self.columns = (weights / weights.sum(3, keepdim=True)).split(1, 1)

    def __call__(self, pictures: Tensor) -> Tensor:
        count = len(pictures)
        with in_float32():
            seen = self.rows[:count] @ pictures.float() @ self.columns[:count].mT
        return seen.contiguous(memory_format=torch.channels_last)


def shifts(pictures: Tensor, reach: int, mirror: bool = False) -> Views:
    """Views that move each of these pictures by whole pixels."""
    side = pictures.shape[-1]
    return Views(side, side, torch.full((len(pictures),), float(side), device=pictures.device), reach, mirror)
