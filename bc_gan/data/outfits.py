"""One direction's pairs, with the photos decoded once."""

import hashlib
import tempfile
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import IO, Literal

import datasets
import numpy as np
import torch
from torch import Tensor

from bc_gan.data.prepare import held_out, split_name
from bc_gan.directions import Direction, reverse
from bc_gan.framing import resized
from gan_kit.prepared import Pictures
from gan_kit.tensors import from_pixels, gathered

Part = Literal["train", "validation", "test"]
VALIDATION_SHARE = 0.15


class Garments:
    """Photos of one side. They are decoded on first use into a file-backed array, so memory stays bounded."""

    def __init__(self, rows: datasets.Dataset, size: int) -> None:
        self.rows, self.size = rows, size
        self.ids: list[str] = rows["id"][:]
        self.categories: list[str] = rows["category"][:]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def pixels(self) -> np.ndarray:
        """Mapped anew at each use, so that what was read does not stay resident."""
        return np.memmap(self._decoded, np.uint8, "r", shape=(len(self), self.size, self.size, 3))

    @cached_property
    def _decoded(self) -> IO[bytes]:
        file, pictures = tempfile.TemporaryFile(), Pictures(self.rows)  # noqa: SIM115
        weakref.finalize(self, file.close)
        for index in range(len(self)):
            file.write(resized(pictures[index], self.size).tobytes())
        file.flush()
        return file

    def raw(self, indices: Tensor) -> Tensor:
        return torch.from_numpy(self.pixels[indices.numpy()])

    def take(self, indices: Tensor, device: torch.device) -> Tensor:
        return from_pixels(self.raw(indices).to(device))

    def batches(self, device: torch.device, size: int = 32) -> Iterator[Tensor]:
        return (self.take(indices, device) for indices in torch.arange(len(self)).split(size))

    def measured(self, measure: Callable[[Tensor], dict[str, Tensor]], device: torch.device) -> dict[str, Tensor]:
        return gathered(map(measure, self.batches(device)), len(self))


class Outfits:
    """The pairs of one part of one direction.

    `given` holds that part's paired garments. For training, `made` holds every garment of the other side, unpaired
    ones too, except those known only from test pairs; otherwise it holds them all.
    With `validate`, training leaves out the given garments of the validation part.
    """

    def __init__(
        self,
        splits: datasets.DatasetDict,
        direction: Direction,
        size: int,
        part: Part = "train",
        validate: bool = False,
    ) -> None:
        source = splits[split_name(direction, "test" if part == "test" else "train")]
        matches = dict(zip(source["id"][:], source["matches"][:], strict=True))
        others = whole_side(splits, reverse(direction))
        if part == "train":
            known = {name for names in matches.values() for name in names}
            facts = zip(others["id"][:], others["matches"][:], strict=True)
            others = others.select([i for i, (name, partners) in enumerate(facts) if name in known or not partners])
        chosen = {name for name, partners in matches.items() if partners}
        if part == "validation" or (validate and part == "train"):
            validation = held_out({name: len(partners) for name, partners in matches.items()}, 1, VALIDATION_SHARE)
            chosen = validation if part == "validation" else chosen - validation
        self.given = Garments(source.select([i for i, name in enumerate(matches) if name in chosen]), size)
        self.made = Garments(others, size)
        index = {name: i for i, name in enumerate(self.made.ids)}
        self.pairs = torch.tensor(
            [(i, index[other]) for i, name in enumerate(self.given.ids) for other in matches[name]]
        )
        self.groups = torch.from_numpy(np.unique(self.given.rows["group"][:], return_inverse=True)[1])
        self.pair_groups = self.groups[self.pairs[:, 0]]

    def draw_pairs(self, count: int) -> Tensor:
        """Random (given, made) indices, an even count of them. Row i shares its group with row i + count / 2."""
        first = torch.randint(len(self.pairs), (count // 2,))
        return self.pairs[torch.cat([first, same_group(self.pair_groups, first)])]

    def fingerprint(self) -> str:
        """Changes with the pairs, their groups or a photo."""
        digest = hashlib.sha256(self.pairs.numpy().tobytes() + self.pair_groups.numpy().tobytes())
        for side in (self.given, self.made):
            for content in Pictures(side.rows).contents():
                digest.update(content)
        return digest.hexdigest()[:12]


def whole_side(splits: datasets.DatasetDict, direction: Direction) -> datasets.Dataset:
    """Every garment of the side that is given in `direction`."""
    return datasets.concatenate_datasets([splits[split_name(direction, part)] for part in ("train", "test")])


def same_group(groups: Tensor, chosen: Tensor) -> Tensor:
    """For each chosen index, a random other one of its group; itself only if it is alone there."""
    order = groups.argsort(stable=True)
    sizes = groups.bincount()
    size, start = sizes[groups[chosen]], (sizes.cumsum(0) - sizes)[groups[chosen]]
    hop = 1 + (torch.rand(len(chosen)) * (size - 1)).long()
    return order[start + (order.argsort()[chosen] - start + hop) % size]
