"""One part of a prepared set, as training and evaluation read it."""

import hashlib
from typing import Literal

import datasets
import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cls_gan.attributes import Attributes
from cls_gan.config import Subject
from cls_gan.data.celeba import exclusive_groups
from gan_kit.prepared import Pictures
from gan_kit.tensors import from_pixels, to_tensor
from gan_kit.training.views import Views, shifts

Part = Literal["train", "validation", "test"]
VALIDATION_SHARE, MOST_VALIDATION = 0.1, 500
CACHE_BYTES = 2**30
SHIFT = 1 / 40  # of a face's side: about as far as the detector's landmarks wander


def attributes_of(splits: datasets.DatasetDict) -> Attributes:
    rows = splits["train"]
    names = tuple(rows.features["labels"].feature.names)
    domains = len(names) > 1 and all(len(labels) == 1 for labels in rows["labels"][:])
    return Attributes(names, () if domains else exclusive_groups(names), domains)


class Labelled:
    """Photos, decoded when asked for, and their boolean `labels` in the order of `attributes`.

    The validation part is the last rows of the training split. With `validate`, the training part leaves it out.
    """

    def __init__(
        self, splits: datasets.DatasetDict, attributes: Attributes, size: int, part: Part, validate: bool = False
    ) -> None:
        rows = splits["test" if part == "test" else "train"]
        cut = len(rows) - min(MOST_VALIDATION, max(1, round(len(rows) * VALIDATION_SHARE)))
        if part == "validation" or (validate and part == "train"):
            rows = rows.select(range(cut, len(rows)) if part == "validation" else range(cut))
        stored = Attributes(tuple(rows.features["labels"].feature.names))
        try:
            columns = [stored.index(name) for name in attributes.names]
        except ValueError as error:
            raise ValueError(f"the data lacks one of the model's attributes: {error}") from error
        self.labels = torch.tensor([[column in present for column in columns] for present in rows["labels"][:]])
        self.subject: Subject = rows["subject"][0]
        self.size, self._pictures = size, Pictures(rows)
        # One block, since many small arrays would fragment the heap. A photo has one slot, which it shares with others.
        self._cache = np.empty((min(len(rows), CACHE_BYTES // (3 * size**2)), size, size, 3), np.uint8)
        self._cached = np.full(len(self._cache), -1)

    def __len__(self) -> int:
        return len(self.labels)

    def picture(self, index: int) -> np.ndarray:
        if self._cached[slot := index % len(self._cache)] != index:
            picture = self._pictures[index].resize((self.size, self.size), Image.Resampling.BICUBIC)
            self._cache[slot] = np.asarray(picture)
            self._cached[slot] = index
        return self._cache[slot].copy()

    def pixels(self, indices: Tensor) -> np.ndarray:
        return np.stack([self.picture(index) for index in indices.tolist()])

    def take(self, indices: Tensor, device: torch.device) -> Tensor:
        return to_tensor(self.pixels(indices), device)

    def raw(self, indices: Tensor) -> Tensor:
        return torch.from_numpy(self.pixels(indices))

    def jittered(self, pixels: Tensor, side: int, widest: int | None = None) -> Tensor:
        """Mirrored at random. A face is shifted a little; a scene gives a square up to `widest`, shrunk to `side`."""
        pictures = from_pixels(pixels)
        if self.subject == "faces":
            return shifts(pictures, round(self.size * SHIFT), mirror=True)(pictures)
        zooms = min(self.size, widest or self.size) / side
        spans = side * zooms ** (1.5 * torch.rand(len(pixels), device=pixels.device) - 0.5).relu()
        return Views(self.size, side, spans)(pictures).clamp(-1, 1)

    def fingerprint(self) -> str:
        """Changes with a label or a photo."""
        digest = hashlib.sha256(self.labels.numpy().tobytes())
        for content in self._pictures.contents():
            digest.update(content)
        return digest.hexdigest()[:12]
