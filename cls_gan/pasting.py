"""Carrying an edit from the network's resolution to the photo's own.

An edit travels as four maps, an offset for each colour and one gain: result = photo * (1 + gain) + offset.
Stretching the maps, and not the edited picture, keeps the photo's detail wherever the edit keeps it.
"""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from cls_gan.alignment import Box
from cls_gan.networks.generator import Edited

STRIP_PIXELS = 2**16  # a strip stays in the processor's cache
MOST_DETAIL = 2.0


def edit_maps(pictures: Tensor, edited: Edited) -> Tensor:
    """(batch, 4, height, width), for pixel values from 0 to 255. All zero is no edit."""
    gain = edited.detail.clamp(0, MOST_DETAIL) - 1
    offset = (edited.pictures.clamp(-1, 1) - pictures - gain * (pictures + 1)) * 127.5
    return torch.cat([offset, gain], 1)


def paste(canvas: Image.Image, maps: Tensor, box: Box) -> None:
    """Apply one edit's maps, stretched over `box`, to the canvas."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    rows = min(maps.shape[1], height)
    wide = F.interpolate(maps[None], (rows, width), mode="bicubic", antialias=True)[0].contiguous()
    places = ((torch.arange(height) + 0.5) * (rows / height) - 0.5).clamp(0, rows - 1)
    step = max(1, STRIP_PIXELS // width)
    for start in range(0, height, step):
        place = places[start : start + step]
        strip = wide.index_select(1, place.long()).lerp_(
            wide.index_select(1, place.ceil().long()), place.frac()[:, None]
        )
        where = (left, top + start, right, top + start + len(place))
        pixels = torch.from_numpy(np.array(canvas.crop(where).split())).float()
        result = strip[:3].add_(0.5).addcmul_(pixels, strip[3].add_(1)).clamp_(0, 255).byte()
        canvas.paste(Image.merge("RGB", [Image.fromarray(band) for band in result.numpy()]), where)
