"""Pictures as tensors. Everywhere in Makeover they are (batch, 3, height, width) floats in [-1, 1]."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def to_tensor(pictures: Sequence[Image.Image] | np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """Equally sized RGB pictures, or their uint8 array (batch, height, width, 3), as a channels-last batch."""
    return from_pixels(torch.from_numpy(np.array(pictures)).to(device, non_blocking=True))


def from_pixels(pixels: Tensor) -> Tensor:
    """The same for a uint8 tensor."""
    return pixels.permute(0, 3, 1, 2) / 127.5 - 1


def to_images(batch: Tensor) -> list[Image.Image]:
    pixels = (batch.detach().float() * 127.5 + 128).clamp_(0, 255).byte().permute(0, 2, 3, 1).contiguous()
    return [Image.fromarray(array) for array in pixels.cpu().numpy()]


def ripple(pictures: Tensor) -> Tensor:
    """Pixel by pixel, the strength of stripes with a period of two pixels, which a strided critic cannot see."""
    across, down = pictures[..., 3:-3, :].diff(n=6, dim=3), pictures[..., 3:-3].diff(n=6, dim=2)
    return (across.abs() + down.abs()) / 2**6


def gathered(batches: Iterable[Mapping[str, Tensor]], count: int) -> dict[str, Tensor]:
    """Batches of named tensors as one of `count` rows, filled in place.

    Small results kept in a list would each pin a batch's freed working memory, which comes to gigabytes.
    """
    whole: dict[str, Tensor] = {}
    start = 0
    for batch in batches:
        whole = whole or {name: part.new_empty(count, *part.shape[1:]) for name, part in batch.items()}
        for name, part in batch.items():
            whole[name][start : start + len(part)] = part
        start += len(part)
    return whole
