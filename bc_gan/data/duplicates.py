"""Finding the photos that show one garment, by LPIPS, without comparing all pairs."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree
from tqdm import tqdm

from bc_gan.framing import resized
from gan_kit.devices import best_device
from gan_kit.lpips import LPIPS, Network
from gan_kit.tensors import to_tensor

THUMBNAIL, COMPONENTS, NEIGHBOURS = 8, 12, 4
NEAR = 6.0  # the root mean square, in 8-bit levels, up to which two thumbnails are worth a closer look
COMPARED_SIZE, BATCH = 64, 16


@torch.no_grad()
def originals(
    numbers: Sequence[int], picture: Callable[[int], Image.Image], cutoff: float, network: Network
) -> dict[int, int]:
    """For each picture's number, the lowest number among the pictures of the same garment."""
    groups = DisjointSet(numbers)
    if pairs := _near_pairs(numbers, picture):
        distance = LPIPS(network).to(device := best_device())
        for start in tqdm(range(0, len(pairs), BATCH), "merging", disable=None):
            if batch := [pair for pair in pairs[start : start + BATCH] if not groups.connected(*pair)]:
                sides = (
                    to_tensor([resized(picture(n), COMPARED_SIZE) for n in side], device)
                    for side in zip(*batch, strict=True)
                )
                for pair, apart in zip(batch, distance(*sides).tolist(), strict=True):
                    if apart < cutoff:
                        groups.merge(*pair)
    return {number: lowest for group in groups.subsets() for lowest in [min(group)] for number in group}


def _near_pairs(numbers: Sequence[int], picture: Callable[[int], Image.Image]) -> list[tuple[int, int]]:
    """Each picture with its few nearest, from a tree of the thumbnails' leading components."""
    if len(numbers) < 2:
        return []
    small = np.array([picture(n).resize((THUMBNAIL,) * 2, Image.Resampling.BOX) for n in numbers], float)
    small = small.reshape(len(numbers), -1)
    points = small @ np.linalg.eigh(np.cov(small.T))[1][:, -COMPONENTS:]
    reach = NEAR * small.shape[1] ** 0.5
    _, nearest = KDTree(points).query(points, NEIGHBOURS + 1, distance_upper_bound=reach)
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row if a != b < len(numbers)}
    return [(numbers[a], numbers[b]) for a, b in sorted(pairs) if np.linalg.norm(small[a] - small[b]) < reach]
