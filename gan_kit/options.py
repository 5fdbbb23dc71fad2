"""The flags that commands of both packages take. Importing this needs no torch."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro

from gan_kit.command_line import report
from gan_kit.files import require_unused, unused

if TYPE_CHECKING:
    from gan_kit.evaluation.results import Results

Repeated = tyro.conf.UseAppendAction[list[str]]


def listed(values: Sequence[str]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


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
    model: Annotated[Repeated, tyro.conf.arg(aliases=["-m"])] = field(default_factory=list)
    """A bundled name, a model folder or a Hub id; may be repeated. By default the bundled models."""


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    model: Annotated[str, tyro.conf.arg(aliases=["-m"])]
    """A bundled name, a model folder or a Hub id."""
    out: Annotated[Path, tyro.conf.arg(aliases=["-o"])] = Path("out")
    """An .onnx file, or a folder for it. If the file exists, the new one gets a numbered name beside it."""
    json: bool = False
    """Print the result as JSON."""

    def write(self, export: Callable[[Path], float]) -> None:
        named = self.out.suffix.lower() == ".onnx"
        psnr = export(path := unused(self.out if named else self.out / f"{Path(self.model).resolve().name}.onnx"))
        report({"file": str(path), "psnr": psnr}, [f"{path}: {psnr:.0f} dB from PyTorch in ONNX Runtime"], self.json)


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
    settings: Annotated[Repeated, tyro.conf.arg(name="set", metavar="NAME=VALUE")] = field(default_factory=list)
    """Change one value of the preset. May be repeated."""
    precision: Literal["no", "bf16", "fp16"] | None = None
    """Mixed precision. By default bf16 where the hardware has it."""
    tracker: str | None = None
    """One of Accelerate's trackers, such as tensorboard or wandb."""
    workspace: tyro.conf.Suppress[Path | None] = None  # where a raw source is prepared, if not in the run folder

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise ValueError(f"--steps must be at least 1, got {self.steps}")
        if self.minutes is not None and not self.minutes > 0:
            raise ValueError(f"--minutes must be above 0, got {self.minutes}")

    @property
    def prepared(self) -> Path:
        return (self.workspace or self.out) / "data"

    def outcome(self, finished: bool) -> str:
        state = "Finished." if finished else "Stopped before the end; the same command goes on from here."
        return f"{state} The model is in {self.out / 'model'}"


@dataclass(frozen=True, kw_only=True)
class MeasureOptions:
    data: str = ""
    """A prepared set, a raw source folder or a Hub id."""
    split: Literal["test", "validation"] = "test"
    """Choose recipes on validation, with models trained under `--set validate=true`."""
    extractor: str = "inception_v3.tv_in1k"
    """The network of FID and KID: a timm name, `canonical` for FID's own Inception, or the .pth of its weights."""
    judge: str = "resnet50.a1_in1k"
    """The timm network on whose features the judge is trained, once; or a report's judge.safetensors."""
    json: bool = False
    """Print every figure, with its interval and the protocol, as JSON."""

    def finish(self, results: Results, folder: Path | None) -> None:
        report(results.plain(), results.lines(), self.json)
        if folder:
            from gan_kit.evaluation.report import write_report

            print(f"The report is {write_report(results, folder)}", file=sys.stderr)


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    method: Annotated[Repeated, tyro.conf.arg(metavar="NAME=PLACE")] = field(default_factory=list)
    """Measure this too: another model, or a folder of any method's results. May be repeated."""
    write_inputs: Path | None = None
    """Measure nothing, and write into this new folder what another method needs to make its results."""
    report: Path | None = None
    """Also write tables, plots and sample sheets into this new folder."""

    def __post_init__(self) -> None:
        for folder in filter(None, (self.write_inputs, self.report)):
            require_unused(folder)


@dataclass(frozen=True, kw_only=True)
class AblateOptions(TrainOptions, MeasureOptions):
    def train_variants(self, variants: dict[str, list[str]], train: Callable[[str, TrainOptions], bool]) -> bool:
        """True in the one process that is to measure them, once all are trained."""
        from accelerate import PartialState

        from gan_kit.training.ablations import train_in_turn

        held_out = ["validate=true"] * (self.split == "validation")
        if not train_in_turn(self, {name: settings + held_out for name, settings in variants.items()}, train):
            print("Stopped before the end; the same command goes on from here.")
            return False
        return bool(PartialState().is_main_process)
