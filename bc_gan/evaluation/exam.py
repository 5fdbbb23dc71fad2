"""What every method is asked: which held-out garments, and how many matches for each."""

from pathlib import Path

import pandas as pd
import torch
from huggingface_hub import cached_assets_path

from bc_gan.data.outfits import Outfits, Part
from bc_gan.data.prepare import open_outfits
from bc_gan.network import BCGANConfig
from gan_kit.arguments import whole_number
from gan_kit.evaluation.exchange import write_pictures

DIVERSITY_BATCH = 10  # N of Eq. 7
SAMPLES_PER_DIVERSITY_BATCH = 100

Requests = dict[int, int]  # how many garments to make for each input, by its index in `held_out.given`


class Exam:
    """`trained_on` and `reference` are indices into `held_out.made`, which holds every garment of its side."""

    def __init__(self, data: str, config: BCGANConfig, split: Part, limit: int, seed: int) -> None:
        self.limit, self.seed = whole_number("--limit", limit, 4), whole_number("--seed", seed, 0)
        self.direction, self.size, self.split = config.direction, config.stylegan.size, split
        splits = open_outfits(data, cached_assets_path("makeover", "data"))
        self.held_out = Outfits(splits, self.direction, self.size, split)
        self.training = Outfits(splits, self.direction, self.size, validate=split == "validation")
        position = {garment: index for index, garment in enumerate(self.held_out.made.ids)}
        self.trained_on = torch.tensor([position[garment] for garment in self.training.made.ids])
        # Choosing a recipe may not see test photos.
        self.reference = torch.arange(len(position)) if split == "test" else self.trained_on
        self.inputs = torch.randperm(len(self.held_out.given), generator=torch.Generator().manual_seed(seed))
        self.requests = self.spread(limit)
        batches = self.inputs[: max(2, limit // SAMPLES_PER_DIVERSITY_BATCH)]
        self.diversity_requests: Requests = dict.fromkeys(sorted(batches.tolist()), DIVERSITY_BATCH)

    def spread(self, total: int) -> Requests:
        """`total` garments, shared evenly between the inputs."""
        inputs, counts = self.inputs[torch.arange(total) % len(self.inputs)].unique(return_counts=True)
        return dict(zip(inputs.tolist(), counts.tolist(), strict=True))

    def ask_once(self, inputs: int) -> None:
        """Ask for one garment for each of so many inputs, and for nothing else."""
        self.requests = self.spread(min(whole_number("--inputs", inputs, 1), len(self.inputs)))
        self.diversity_requests = {}

    def needed(self) -> Requests:
        return {index: max(count, self.diversity_requests.get(index, 0)) for index, count in self.requests.items()}

    def write(self, folder: Path) -> None:
        """The inputs, and the training data, in the folders that image-to-image methods read."""
        given, made = (
            write_pictures(folder / name, side.pixels)
            for name, side in (("trainA", self.training.given), ("trainB", self.training.made))
        )
        pairs = [(f"trainA/{given[a]}.png", f"trainB/{made[b]}.png") for a, b in self.training.pairs.tolist()]
        pd.DataFrame(pairs, columns=["given", "made"]).to_csv(folder / "train.csv", index=False)
        names = write_pictures(folder / "testA", self.held_out.given.pixels)
        rows = [(f"testA/{names[index]}.png", count) for index, count in self.needed().items()]
        pd.DataFrame(rows, columns=["input", "count"]).to_csv(folder / "requests.csv", index=False)
