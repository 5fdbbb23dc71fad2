"""What every method is asked: which held-out photos, and which attributes to flip in each."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch
from huggingface_hub import cached_assets_path
from torch import Tensor

from cls_gan.config import ClsGANConfig
from cls_gan.data.labelled import Labelled, Part
from cls_gan.data.prepare import open_labelled
from gan_kit.arguments import whole_number
from gan_kit.evaluation.exchange import input_name, write_pictures

UNCHANGED = "reconstruction"
PEOPLE = {"Male": ("male", "female"), "Young": ("young", "old")}  # what to call those with the label, and those without
CHEEKS = (0.52, 0.64), (0.34, 0.66)  # their rows and columns in an aligned face, as shares of its side
SKIN_SHARE = 0.1


class Exam:
    """`flips` holds each photo's attributes for accuracy, and `realism_flips` those of every second photo for FID."""

    def __init__(self, data: str, config: ClsGANConfig, split: Part, limit: int, flips: int | None, edits: int) -> None:
        whole_number("--limit", limit, 4)
        whole_number("--realism-edits", edits, 2)
        self.flips_each = flips if flips is None else whole_number("--flips", flips, 1)
        self.attributes, self.size, self.split = config.attributes, config.size, split
        splits = open_labelled(data, cached_assets_path("makeover", "data"))
        photos = Labelled(splits, self.attributes, self.size, split)
        if photos.subject != config.subject:
            raise ValueError(f"the model edits {config.subject}, and {data} shows {photos.subject}")
        if len(photos) < 4:
            raise ValueError(f"the {split} part of {data} has {len(photos)} photos, and it takes four")
        self.training = Labelled(splits, self.attributes, self.size, "train", validate=True)
        chosen = torch.arange(min(limit, len(photos)))
        self.pixels, self.labels = photos.pixels(chosen), photos.labels[chosen]
        each, sources = flips or len(self.attributes.names), range(0, len(chosen), 2)
        self.flips = [self.in_turn(index, index * each, each) for index in range(len(chosen))]
        counts = {index: len(range(turn, edits, len(sources))) for turn, index in enumerate(sources[:edits])}
        self.realism_flips = {index: self.in_turn(index, index // 2, count) for index, count in counts.items()}
        # A name that is safe in a path, and that no spreadsheet takes for a formula.
        self.words = [re.sub(r"\W+", "_", name) for name in self.attributes.names]

    def in_turn(self, index: int, start: int, count: int) -> Tensor:
        """Up to `count` of the attributes that can be flipped in a photo, going round from the one at `start`."""
        labels = self.labels[index]
        possible = (~labels).nonzero()[:, 0] if self.attributes.domains else torch.arange(len(labels))
        return possible[(start + torch.arange(min(count, len(possible)))) % len(possible)]

    def groups(self) -> dict[str, Tensor]:
        """Which faces are of each kind of people: by their labels, and by how light their cheeks are in the photo."""
        if self.training.subject != "faces":
            return {}
        rows, columns = (slice(*(round(share * self.size) for share in span)) for span in CHEEKS)
        light = torch.from_numpy(self.pixels[:, rows, columns].mean(3)).flatten(1).median(1).values
        groups = {"darkest": light <= light.quantile(SKIN_SHARE), "lightest": light >= light.quantile(1 - SKIN_SHARE)}
        for attribute, (having, lacking) in PEOPLE.items():
            if (column := self.attributes.find(attribute)) is not None:
                groups |= {having: self.labels[:, column], lacking: ~self.labels[:, column]}
        return groups

    def needed(self) -> Iterator[tuple[int, int]]:
        """Every photo and attribute that any figure asks for."""
        for index, which in enumerate(self.flips):
            yield from ((index, i) for i in torch.cat([which, self.realism_flips.get(index, which)]).unique().tolist())

    def result_name(self, index: int, attribute: int | None) -> str:
        return f"{input_name(index, self.pixels[index])}_{UNCHANGED if attribute is None else self.words[attribute]}"

    def write(self, folder: Path) -> None:
        """The inputs, and the training data. A request holds the whole label that its result is to have."""
        names = write_pictures(folder / "train", map(self.training.picture, range(len(self.training))))
        labels = zip(names, self.training.labels.int().tolist(), strict=True)
        table = [(f"train/{name}.png", *own) for name, own in labels]
        pd.DataFrame(table, columns=["image", *self.words]).to_csv(folder / "train.csv", index=False)
        names, rows = write_pictures(folder / "test", self.pixels), []
        for index, flip in [*self.needed(), *((index, None) for index in range(len(names)))]:
            own = self.labels[index, None]
            target = own if flip is None else self.attributes.flipped(own, torch.tensor([flip]))
            files = f"test/{names[index]}.png", f"{self.result_name(index, flip)}.png"
            rows.append((*files, "" if flip is None else self.words[flip], *target[0].int().tolist()))
        requests = pd.DataFrame(rows, columns=["input", "result", "flip", *self.words])
        requests.to_csv(folder / "requests.csv", index=False)
