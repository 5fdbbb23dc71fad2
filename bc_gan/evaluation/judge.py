"""The compatibility judge. It shares neither features, weights nor objective with D_cmp.

A garment is a pretrained network's features and a colour histogram. A pair's score is bilinear in the two,
fitted in closed form to how the stylists' pairs covary within their groups.
"""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from bc_gan.data.outfits import Outfits
from bc_gan.descriptor import Codebook
from gan_kit.evaluation.judges import JudgeSource
from gan_kit.feature_cache import pooled_features

COMPONENTS = 64
RANK = 16
WEIGHTS = {"network": 1.0, "histogram": 1.0}
WHITENING = 0.5


def _colour_histogram(picture: np.ndarray) -> np.ndarray:
    """Root shares of the garment's pixels in 6 lightness by 5 by 5 chroma bins, which are finer near grey."""
    colours = np.asarray(Image.fromarray(picture).convert("YCbCr"))[picture.min(2) < 250]
    chroma = [np.digitize(colours[:, channel], [116, 125, 132, 141]) for channel in (1, 2)]
    counts = np.bincount(colours[:, 0] // 43 * 25 + chroma[0] * 5 + chroma[1], minlength=150)
    return np.sqrt(counts / max(1, len(colours)))


class Judge(nn.Module):
    """It is fitted to `training`'s pairs on first use, and then read from the user's cache."""

    form: Tensor

    def __init__(self, name: str, direction: str, training: Outfits) -> None:
        super().__init__()
        source = JudgeSource(name, f"{direction} outfits")
        self.network = source.network
        width = sum(x.shape[1] for x in self.features(training.made.pixels[:1]).values())
        self.given, self.made = (Codebook(width, COMPONENTS) for _ in range(2))
        self.register_buffer("form", torch.zeros(COMPONENTS, COMPONENTS))
        self.file = source.fill(self, lambda: (training.made.size, training.fingerprint()), lambda: self._fit(training))

    def features(self, pixels: np.ndarray) -> dict[str, Tensor]:
        histograms = torch.from_numpy(np.stack([_colour_histogram(picture) for picture in pixels])).float()
        return {"network": pooled_features(self.network, pixels), "histogram": histograms}

    def wishes(self, given: np.ndarray) -> Tensor:
        """A pair's score is its given garment's row of this, times its made one's `traits`. Higher goes better."""
        return self.given(self.features(given)) @ self.form

    def traits(self, made: np.ndarray) -> Tensor:
        return self.made(self.features(made))

    def _fit(self, training: Outfits) -> None:
        centred, groups = [], training.pair_groups
        sides = zip((self.given, self.made), (training.given, training.made), training.pairs.T, strict=True)
        for codebook, garments, indices in sides:
            features = self.features(garments.pixels)
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                codebook.fit(features, WEIGHTS, WHITENING)
            codes = codebook(features)[indices]
            for group in groups.unique():
                codes[groups == group] -= codes[groups == group].mean(0)
            centred.append(codes)
        left, strengths, right = torch.linalg.svd(centred[0].T @ centred[1] / len(groups))
        self.form.copy_(left[:, :RANK] * strengths[:RANK] @ right[:RANK])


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


def best_times(scores: Sequence[Sequence[Tensor]], seed: int) -> Tensor:
    """F²BT (Eq. 8), as (method, input): the share of contests won, by one garment of each method. Ties are shared.

    `scores[method][input]` holds the scores of that method's garments, which are dealt to the contests at random.
    """
    shuffler, shares = torch.Generator().manual_seed(seed), []
    for entries in zip(*scores, strict=True):
        turns = torch.arange(max(map(len, entries)))
        dealt = torch.stack([own[torch.randperm(len(own), generator=shuffler)][turns % len(own)] for own in entries])
        wins = dealt == dealt.amax(0)
        shares.append((wins / wins.sum(0)).mean(1))
    return torch.stack(shares, 1)
