"""The flags that every training command takes. Importing this needs no torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import tyro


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
