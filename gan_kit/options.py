"""The flags that commands of both packages take. Importing this needs no torch."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from gan_kit.command_line import report


@dataclass(frozen=True, kw_only=True)
class PrepareOptions:
    out: Annotated[Path, tyro.conf.arg(aliases=["-o"])]
    """The folder to create."""
    seed: int = 0
    """Decides the split."""
    skip_bad: bool = False
    """Leave out bad rows and missing or broken photos, rather than stop."""
    push: Annotated[str | None, tyro.conf.arg(metavar="HUB_ID")] = None
    """Also upload the set to the Hub, as a private dataset."""
    public: bool = False
    """With --push, allow a public dataset."""
    json: bool = False
    """Print the result as JSON."""

    def finish(self, splits: Any, problems: list[str], result: dict[str, Any], lines: list[str]) -> None:
        for problem in problems:
            print(f"left out: {problem}", file=sys.stderr)
        report({"out": str(self.out), **result, "left_out": problems}, lines, self.json)
        if self.push:
            from gan_kit.prepared import push_set

            push_set(splits, self.push, self.public)


@dataclass(frozen=True, kw_only=True)
class SpaceOptions:
    out: Annotated[Path, tyro.conf.arg(aliases=["-o"])]
    """The folder to create."""
    model: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(aliases=["-m"])] = field(default_factory=list)
    """A bundled name, a model folder or a Hub id; may be repeated. By default the bundled models."""


@dataclass(frozen=True, kw_only=True)
class ServeOptions:
    host: str = "127.0.0.1"
    """The address to listen on. The app has no login."""
    port: int | None = None
    """By default the first free one from 7860."""


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    data: str = ""
    """A prepared set, a raw source folder or a Hub id."""
    out: Path = Path("runs/latest")
    """The run folder. Rerunning the command resumes; the model is in its `model` folder."""
    preset: Literal["fast", "paper", "tiny"] = "fast"
    """`paper` is as published, `fast` is what ships, and `tiny` is for tests."""
    steps: int | None = None
    """Steps for each stage. Raise it to extend a run."""
    minutes: float | None = None
    """Save and stop after this long."""
    init: str | None = None
    """Start from this model's weights: a bundled name, a folder or a Hub id."""
    seed: int = 0
    """Decides the first weights, the batches and the noise."""
    settings: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(name="set", metavar="NAME=VALUE")] = field(
        default_factory=list
    )
    """Change one value of the preset. May be repeated."""
    precision: Literal["no", "bf16", "fp16"] | None = None
    """Mixed precision. By default bf16 where the hardware has it."""
    tracker: str | None = None
    """One of Accelerate's trackers, such as tensorboard or wandb."""

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise ValueError(f"--steps must be at least 1, got {self.steps}")
        if self.minutes is not None and not self.minutes > 0:
            raise ValueError(f"--minutes must be above 0, got {self.minutes}")

    def outcome(self, finished: bool) -> str:
        state = "Finished." if finished else "Stopped before the end; the same command goes on from here."
        return f"{state} The model is in {self.out / 'model'}"
