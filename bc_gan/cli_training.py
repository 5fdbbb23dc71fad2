"""The commands that prepare outfits and train on them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from bc_gan.directions import Direction
from gan_kit.options import PrepareOptions, TrainOptions

NEEDS_DATA = (
    "--data is missing. Give a catalogue (a folder of garment photos with a pairs.csv that has the columns upper and "
    "lower), a set made from one by `bc-gan prepare`, or such a set's Hub id. docs/data.md says where to get one."
)


@dataclass(frozen=True, kw_only=True)
class Prepare(PrepareOptions):
    """Turn a catalogue, or Polyvore, into a Hugging Face DatasetDict, split 4:1 in each direction."""

    source: Positional[str]
    """A folder with pairs.csv (upper, lower) and the photos; a folder of Polyvore; or the Hub id of its items."""
    merge_below: float | None = None
    """Photos nearer than this by LPIPS are one garment. By default 0.02 for Polyvore, and 0 (none) for a catalogue."""
    lpips: Literal["vgg", "alex", "untrained"] = "vgg"
    """The network that compares them."""

    def run(self) -> None:
        from bc_gan.data.prepare import match_counts, prepare

        splits, problems = prepare(self.source, self.out, self.seed, self.skip_bad, self.merge_below, self.lpips)
        counts = {
            name: {"garments": len(rows), "pairs": sum(map(len, rows["matches"][:]))} for name, rows in splits.items()
        }
        lines = [f"{name}: {count['garments']} garments, {count['pairs']} pairs" for name, count in counts.items()]
        matches = match_counts(splits)
        for side, found in matches.items():
            single = found.get(1, 0) / sum(found.values())
            lines.append(f"{side}: {single:.1%} have one match and {1 - single:.1%} more, up to {max(found)}")
        self.finish(splits, problems, {"splits": counts, "garments_by_matches": matches}, lines)


@dataclass(frozen=True, kw_only=True)
class TrainStyleGAN(TrainOptions):
    """Train only the StyleGAN, for the side that the direction makes."""

    out: Path = Path("runs/stylegan")
    """The run folder. Rerunning the command resumes; the model is in its `model` folder."""
    direction: Direction | None = None
    """By default that of the starting model, or else upper-to-lower."""

    def train(self) -> bool:
        from bc_gan.training.runs import train_stylegan

        return train_stylegan(self, self.direction)

    def run(self) -> None:
        if not self.data:
            raise ValueError(NEEDS_DATA)
        print(self.outcome(self.train()))


@dataclass(frozen=True, kw_only=True)
class Train(TrainStyleGAN):
    """Train BC-GAN for one direction: the StyleGAN, then the encoder."""

    out: Path = Path("runs/bc-gan")
    """The run folder. Rerunning the command resumes; the model is in its `model` folder."""
    stylegan: str | None = None
    """Reuse the StyleGAN of this run, model folder or bundled model, and train only the encoder."""

    def train(self) -> bool:
        from bc_gan.training.runs import train_bcgan

        return train_bcgan(self, self.direction, self.stylegan)
