"""The compatibility judge. It shares neither features, weights nor objective with D_cmp.

A garment is a pretrained network's features and a colour histogram. A pair's score is bilinear in the two,
fitted in closed form to how the stylists' pairs covary within their groups.
"""

from collections.abc import Mapping

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from bc_gan.descriptor import Codebook
from gan_kit.feature_cache import extractor_size, pooled_features

COMPONENTS = 64
RANK = 16
WEIGHTS = {"network": 1.0, "histogram": 1.0}
WHITENING = 0.5


def judge_features(network: str, pixels: np.ndarray) -> dict[str, Tensor]:
    histograms = torch.from_numpy(np.stack([_colour_histogram(picture) for picture in pixels])).float()
    return {"network": pooled_features(network, extractor_size(network), pixels), "histogram": histograms}


def _colour_histogram(picture: np.ndarray) -> np.ndarray:
    """Root shares of the garment's pixels in 6 lightness by 5 by 5 chroma bins, which are finer near grey."""
    colours = np.asarray(Image.fromarray(picture).convert("YCbCr"))[picture.min(2) < 250]
    chroma = [np.digitize(colours[:, channel], [116, 125, 132, 141]) for channel in (1, 2)]
    counts = np.bincount(colours[:, 0] // 43 * 25 + chroma[0] * 5 + chroma[1], minlength=150)
    return np.sqrt(counts / max(1, len(colours)))


class Judge:
    def __init__(self, given: Mapping[str, Tensor], made: Mapping[str, Tensor], pairs: Tensor, groups: Tensor) -> None:
        """`pairs` holds (given, made) indices, and `groups` each pair's group."""
        self.codebooks, centred = [], []
        for features, indices in zip((given, made), pairs.T, strict=True):
            codebook = Codebook(sum(x.shape[1] for x in features.values()), COMPONENTS)
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                codebook.fit(features, WEIGHTS, WHITENING)
            codes = codebook(features)[indices]
            for group in groups.unique():
                codes[groups == group] -= codes[groups == group].mean(0)
            self.codebooks.append(codebook)
            centred.append(codes)
        left, strengths, right = torch.linalg.svd(centred[0].T @ centred[1] / len(pairs))
        self.form = left[:, :RANK] * strengths[:RANK] @ right[:RANK]

    def scores(self, given: Mapping[str, Tensor], made: Mapping[str, Tensor]) -> Tensor:
        """Every given garment (rows) with every made one (columns); higher goes better together."""
        return self.codebooks[0](given) @ self.form @ self.codebooks[1](made).T


def preference(scores: Tensor, owners: Tensor, groups: Tensor) -> Tensor:
    """For each given garment: how often a garment meant for it beats one meant for another of its group.

    `scores` is (given, made), `owners` names each made garment's given one, and `groups` each given one's group.
    """
    rates = []
    for index, row in enumerate(scores):
        own, others = row[owners == index], row[(owners != index) & (groups[owners] == groups[index])]
        if len(own) and len(others):
            rates.append((own[:, None] - others).sign().mean() / 2 + 0.5)
    if not rates:
        raise ValueError("the match rate needs two held-out garments of one group")
    return torch.stack(rates)
