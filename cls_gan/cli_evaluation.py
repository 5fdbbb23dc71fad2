"""The commands that measure editing models: evaluate and ablate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import arg

from cls_gan.cli_training import NEEDS_DATA, Train
from gan_kit.command_line import report
from gan_kit.files import unused
from gan_kit.options import AblateOptions, CompareOptions, MeasureOptions

if TYPE_CHECKING:
    from cls_gan.evaluation.exam import Exam
    from cls_gan.model import ClsGAN
    from gan_kit.evaluation.results import Results

ABLATIONS = {
    "conv": ["model.network.shortcuts=none"],
    "conv-res": ["model.network.shortcuts=plain"],
    "oricla": ["recipe.adversarial_classifier=false"],
}


@dataclass(frozen=True, kw_only=True)
class _Measuring(MeasureOptions):
    limit: int = 2000
    """How many photos to edit."""
    flips: int | None = None
    """How many attributes to flip in each photo, in turn. By default all."""
    realism_edits: int = 10_000
    """How many edits of half the photos FID compares with the other half, if they allow so many."""

    def examined(self, name: str, gain: float | None) -> tuple[ClsGAN, Exam]:
        if not self.data:
            raise ValueError(NEEDS_DATA)
        from cls_gan.evaluation.exam import Exam
        from cls_gan.model import ClsGAN
        from gan_kit.devices import best_device

        model = ClsGAN.from_pretrained(name, map_location=best_device())
        if gain is not None:
            model.config = replace(model.config, gain=gain)
        return model, Exam(self.data, model.config, self.split, self.limit, self.flips, self.realism_edits)

    def measure(self, name: str, others: Sequence[str], gain: float | None = None) -> Results:
        model, exam = self.examined(name, gain)
        from cls_gan.evaluation.editors import gather
        from cls_gan.evaluation.evaluate import Evaluation

        editors = gather(model, others, exam)
        return Evaluation(exam, self.extractor, self.judge).run(model, editors)


@dataclass(frozen=True, kw_only=True)
class Evaluate(CompareOptions, _Measuring):
    """Measure a model, and other methods, on held-out photos: accuracy, drift, realism and reconstruction."""

    model: Annotated[str, arg(aliases=["-m"])] = "celeba"
    """A bundled name, a model folder or a Hub id."""
    gain: float | None = None
    """Try this gain in place of the model's own."""

    def run(self) -> None:
        if self.write_inputs:
            self.examined(self.model, self.gain)[1].write(self.write_inputs)
            report({"inputs": str(self.write_inputs)}, [str(self.write_inputs)], self.json)
            return
        self.finish(self.measure(self.model, self.method, self.gain), self.report)


@dataclass(frozen=True, kw_only=True)
class Ablate(Train, AblateOptions, _Measuring):
    """Train the whole method and each of the paper's ablations for equal steps, and compare them."""

    out: Path = Path("runs/cls-gan-ablations")
    """The folder for each variant's run, and for the report. Rerunning the command resumes."""

    def run(self) -> None:
        if self.init:
            raise ValueError("two of the ablations change the network, so they cannot start from --init")
        critic = ["recipe.method=windows"] * (self.preset == "fast")  # art trains with none, and one ablation is of it
        if self.train_variants(
            {"whole": [], **ABLATIONS}, lambda _, own: self.train(replace(own, settings=critic + own.settings))
        ):
            variants = [f"{name}={self.out / name}" for name in ABLATIONS]
            self.finish(self.measure(str(self.out / "whole/model"), variants), unused(self.out / "report"))
