"""Between a photo and the square that a face model sees. Points are complex numbers, x + iy."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from gan_kit.tensors import to_tensor

Box = tuple[int, int, int, int]

CELEBA_SIZE, CELEBA_CROP = (178, 218), (4, 24, 174, 194)
# MTCNN's median eyes, nose and corners of the mouth in CelebA, within that crop as a unit square.
LANDMARKS = (np.array([69.2 + 111.7j, 108.8 + 111.7j, 89 + 135.8j, 71 + 153.5j, 107 + 153.5j]) - (4 + 24j)) / 170
WEIGHTS = np.array([1.0, 1.0, 0.0, 0.5, 0.5])  # these come nearest to CelebA's own alignment; the nose moves with pose
FEATHER = (0.1, 0.03, 0.1, 0.12)  # over how much of the square an edit fades out: left, top, right, bottom


@dataclass(frozen=True)
class Placement:
    """The point z of the unit square lies at `corner + side * z` in the photo."""

    corner: complex
    side: complex

    def after(self, inner: Placement) -> Placement:
        return Placement(self.corner + self.side * inner.corner, self.side * inner.side)

    def bounds(self, size: tuple[int, int]) -> Box:
        """The pixels of a photo of this size that the square touches; never none."""
        corners = self.corner + self.side * np.array([0, 1, 1j, 1 + 1j])
        left = int(np.clip(corners.real.min(), 0, size[0] - 1))
        top = int(np.clip(corners.imag.min(), 0, size[1] - 1))
        right = math.ceil(np.clip(corners.real.max(), left + 1, size[0]))
        return left, top, right, math.ceil(np.clip(corners.imag.max(), top + 1, size[1]))


def fit_placement(landmarks: np.ndarray) -> Placement:
    """The least-squares turn, scale and shift that lays CelebA's landmarks on these five (x, y)."""
    design = np.stack([np.ones(len(LANDMARKS)), LANDMARKS], 1)
    corner, side = np.linalg.lstsq(design * WEIGHTS[:, None], landmarks @ [1, 1j] * WEIGHTS, rcond=None)[0]
    return Placement(complex(corner), complex(side))


def aligned_crop(photo: Image.Image, placement: Placement, size: int) -> Tensor:
    """The square as a batch of one. Past the photo's edge it repeats the edge, as CelebA does."""
    larger = size * 4 // 3  # turned at CelebA's own scale and then shrunk, it is as sharp as the training pictures
    left, top, right, bottom = box = placement.bounds(photo.size)
    patch = photo.resize(_sides(box, larger / abs(placement.side), 1.0), Image.Resampling.BICUBIC, box, 3.0)
    points = _centres(larger, larger) * placement.side + (placement.corner - complex(left, top))
    grid = torch.view_as_real(points) / torch.tensor([right - left, bottom - top]) * 2 - 1
    crop = F.grid_sample(to_tensor([patch]), grid[None], "bicubic", "border", align_corners=False)
    return F.interpolate(crop, size, mode="bicubic", antialias=True).clamp_(-1, 1)


def unaligned(maps: Tensor, placement: Placement, box: Box) -> Tensor:
    """Maps over the square, faded to 0 at its edges and turned to lie over `box`, at up to twice their resolution."""
    size = maps.shape[-1]
    line = (torch.arange(size) + 0.5) / size
    left, top, right, bottom = ((line / width - 0.1).clamp(0, 1) for width in FEATHER)
    fade = (top * bottom.flip(0)).outer(left * right.flip(0))
    maps = maps * (fade * fade * (3 - 2 * fade))
    width, height = _sides(box, 2 * size / abs(placement.side), 2.0)
    points = torch.view_as_real(_centres(width, height)) * torch.tensor([box[2] - box[0], box[3] - box[1]])
    points = (torch.view_as_complex(points) + (complex(*box[:2]) - placement.corner)) / placement.side
    grid = torch.view_as_real(points) * 2 - 1
    return F.grid_sample(maps, grid.expand(len(maps), -1, -1, -1), "bicubic", "zeros", align_corners=False)


def _sides(box: Box, scale: float, most: float) -> tuple[int, int]:
    scale = min(scale, most)
    return max(1, round((box[2] - box[0]) * scale)), max(1, round((box[3] - box[1]) * scale))


def _centres(width: int, height: int) -> Tensor:
    """The centres of a grid's cells in the unit square."""
    return (torch.arange(width) + 0.5) / width + 1j * (torch.arange(height)[:, None] + 0.5) / height
