"""The commands that prepare labelled photos and train on them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from gan_kit.options import PrepareOptions, Repeated, TrainOptions, listed

NEEDS_DATA = (
    "--data is missing. Give CelebA's folder (from mmlab.ie.cuhk.edu.hk/projects/CelebA.html), a folder of photos with "
    "a table of labels, a folder with one folder of photos for each domain, or a set made by `cls-gan prepare`."
)


@dataclass(frozen=True, kw_only=True)
class Prepare(PrepareOptions):
    """Turn labelled photos into a Hugging Face DatasetDict with a train and a test split."""

    source: Positional[str]
    """CelebA's folder, a folder with a table of labels (or that table), one with a folder a domain, or a Hub id."""
    attributes: Annotated[Repeated, arg(metavar="NAME,NAME,...")] = field(default_factory=list)
    """The attributes to keep, or `all`. By default the paper's 13 of CelebA, and all of any other source."""
    subject: Literal["faces", "scenes"] | None = None
    """Faces are found and aligned; scenes are cut square. By default, faces if most photos show one."""
    size: int | None = None
    """The stored side. By default 128 for faces and 256 for scenes."""

    def run(self) -> None:
        from cls_gan.data.prepare import prepare

        choices = listed(self.attributes), self.subject, self.size, self.seed, self.skip_bad
        splits, problems = prepare(self.source, self.out, *choices)
        subject, names = splits["train"]["subject"][0], splits["train"].features["labels"].feature.names
        lines = [f"{name}: {count} {subject}" for name, count in splits.num_rows.items()]
        result = {"subject": subject, "attributes": names, "splits": splits.num_rows}
        self.finish(splits, problems, result, [*lines, f"attributes: {', '.join(names)}"])


@dataclass(frozen=True, kw_only=True)
class Train(TrainOptions):
    """Train ClsGAN on faces or scenes."""

    out: Path = Path("runs/cls-gan")
    """The run folder. Rerunning the command resumes; the model is in its `model` folder."""
    exclusive: Annotated[Repeated, arg(metavar="NAME,NAME,...")] = field(default_factory=list)
    """Attributes that rule each other out. May be repeated. CelebA's groups, and domains, need no flag."""

    def train(self, options: TrainOptions) -> bool:
        if not self.data:
            raise ValueError(NEEDS_DATA)
        from cls_gan.training.runs import train_clsgan

        return train_clsgan(options, [listed([group]) for group in self.exclusive])

    def run(self) -> None:
        print(self.outcome(self.train(self)))
