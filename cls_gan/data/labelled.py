"""One part of a prepared set, as training and evaluation read it."""

import hashlib
from typing import Literal

import datasets
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from cls_gan.attributes import Attributes
from cls_gan.config import Subject
from cls_gan.data.celeba import exclusive_groups
from gan_kit.prepared import Pictures
from gan_kit.tensors import to_tensor

Part = Literal["train", "validation", "test"]
VALIDATION_SHARE, MOST_VALIDATION = 0.1, 500
CACHE_BYTES = 2**29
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

    def jittered(self, indices: Tensor, side: int, device: torch.device, widest: int | None = None) -> Tensor:
        """Mirrored at random. A face is shifted a little; a scene gives a square up to `widest`, shrunk to `side`."""
        pictures = self.take(indices, device)
        if self.subject == "faces":
            side = self.size
            pictures = F.pad(pictures, (round(side * SHIFT),) * 4, mode="reflect")
        full, views = pictures.shape[-1], []
        zooms = min(full, widest or full) / side
        for picture, (across, down, mirror, zoom) in zip(pictures, torch.rand(len(indices), 4).tolist(), strict=True):
            span = side if self.subject == "faces" else max(side, round(side * zooms ** (1.5 * zoom - 0.5)))
            left, top = (int(share * (full - span + 1)) for share in (across, down))
            view = picture[None, :, top : top + span, left : left + span]
            if span != side:
                view = F.interpolate(view, side, mode="bicubic", antialias=True).clamp(-1, 1)
            views.append(view.flip(3) if mirror < 0.5 else view)
        return torch.cat(views).contiguous(memory_format=torch.channels_last)

    def fingerprint(self) -> str:
        """Changes with a label or a photo."""
        digest = hashlib.sha256(self.labels.numpy().tobytes())
        for content in self._pictures.contents():
            digest.update(content)
        return digest.hexdigest()[:12]
