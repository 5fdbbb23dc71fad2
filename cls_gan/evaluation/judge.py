"""The judge of attributes: a head on a frozen network that takes no part in training the model."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm

from cls_gan.attributes import Attributes
from cls_gan.data.labelled import Labelled
from cls_gan.networks.residual import FEATURE_GAIN, AttributeHead
from cls_gan.networks.whitening import Whitening
from cls_gan.training.window_losses import estimate_loss
from gan_kit.backbones import FeatureMaps
from gan_kit.devices import best_device
from gan_kit.evaluation.judges import JudgeSource
from gan_kit.tensors import to_tensor
from gan_kit.training.optimizers import muon_and_adam

COMPONENTS = (8, 56, 224)  # kept of the maps at strides 4, 8 and 16
WIDTH = 160
FEATURE_BYTES = 2**30  # it learns from as many training photos as fit
EPOCHS, BATCH, RATE, DROPOUT = 5, 64, 0.03, 0.2
LEAST_STEPS = 40
READ_BATCH = 8


class Judge(nn.Module):
    """It is trained on first use, and then read from the user's cache."""

    def __init__(self, name: str, attributes: Attributes, photos: Labelled) -> None:
        super().__init__()
        self.attributes, self.device = attributes, best_device()
        source = JudgeSource(name, f"{photos.subject} of {photos.size} px by {', '.join(attributes.names)}")
        self.network, self.features = source.network, FeatureMaps(source.network)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.whiten = nn.ModuleList(
                Whitening(n, min(n, most)) for n, most in zip(self.features.channels, COMPONENTS, strict=True)
            )
            _, kept, side, _ = self._describe(torch.zeros(1, 3, photos.size, photos.size)).shape
            self.head = AttributeHead(kept, WIDTH, len(attributes.names), side if photos.subject == "faces" else None)
            self.to(self.device)
            self.file = source.fill(
                nn.ModuleList([self.whiten, self.head]),
                lambda: (photos.size, attributes.names, photos.fingerprint()),
                lambda: self._fit(*self._read(photos, FEATURE_BYTES // (2 * kept * side**2))),
            )

    @torch.no_grad()
    def verdicts(self, pixels: np.ndarray) -> Tensor:
        """Boolean labels for uint8 pictures."""
        batches = (to_tensor(pixels[i : i + READ_BATCH], self.device) for i in range(0, len(pixels), READ_BATCH))
        return self.attributes.verdicts(torch.cat([self.head(self._describe(batch)) for batch in batches]).cpu())

    def _describe(self, pictures: Tensor) -> Tensor:
        """All levels on the coarsest one's grid. The finer ones bring colour, and small things such as parted lips."""
        maps = [whiten(level) for whiten, level in zip(self.whiten, self.features(pictures), strict=True)]
        return (
            torch.cat([F.pixel_unshuffle(level, level.shape[2] // maps[-1].shape[2]) for level in maps], 1)
            / FEATURE_GAIN
        )

    @torch.no_grad()
    def _read(self, photos: Labelled, most: int) -> tuple[Tensor, Tensor]:
        chosen = torch.randperm(len(photos))[:most]
        first = chosen[: 2**21 // photos.size**2].split(READ_BATCH)
        levels = zip(*(self.features(photos.take(part, self.device)) for part in first), strict=True)
        for whiten, parts in zip(self.whiten, levels, strict=True):
            whiten.fit(torch.cat(parts))  # type: ignore[operator]
        shape = self._describe(photos.take(chosen[:1], self.device)).shape[1:]
        features = torch.empty(len(chosen), *shape, dtype=torch.half)
        for part in tqdm(torch.arange(len(chosen)).split(READ_BATCH), "judge, reading", disable=None):
            features[part] = self._describe(photos.take(chosen[part], self.device)).half().cpu()
        return features, photos.labels[chosen].float()

    @torch.enable_grad()
    def _fit(self, features: Tensor, labels: Tensor) -> None:
        optimizers = muon_and_adam(self.head, RATE, 0.9)
        steps = max(LEAST_STEPS, math.ceil(EPOCHS * len(labels) / BATCH))
        for step in tqdm(range(steps), "judge, learning", disable=None):
            rows = torch.randint(len(labels), (min(BATCH, len(labels)),))
            logits = self.head(F.dropout(features[rows].to(self.device).float(), DROPOUT))
            estimate_loss(logits, labels[rows].to(self.device), self.attributes.domains).backward()
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = RATE * (1 - step / steps)
                optimizer.step()
                optimizer.zero_grad()
