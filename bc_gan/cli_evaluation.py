"""The commands that measure outfit models: evaluate, ablate and study."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from bc_gan.cli_training import NEEDS_DATA
from bc_gan.directions import Direction
from gan_kit.command_line import report
from gan_kit.files import unused
from gan_kit.options import AblateOptions, CompareOptions, MeasureOptions, Repeated, ServeOptions, TrainOptions

if TYPE_CHECKING:
    from bc_gan.data.outfits import Part
    from bc_gan.evaluation.exam import Exam
    from bc_gan.model import BCGAN
    from gan_kit.evaluation.results import Results

ABLATIONS = {  # Tables IV to VII
    "no-diversity-loss": ["matcher.diversity_weight=0", "matcher.variety_weight=0"],
    "no-d-se": ["matcher.realism_critic=none"],
    "pixel-critic": ["matcher.realism_critic=pixels"],
    "no-d-cmp": ["matcher.compatibility_weight=0"],
    "no-contrastive-terms": ["matcher.contrastive=false"],
}


def _examined(name: str, data: str, split: Part, limit: int, seed: int) -> tuple[BCGAN, Exam]:
    if not data:
        raise ValueError(NEEDS_DATA)
    from bc_gan.evaluation.exam import Exam
    from bc_gan.model import BCGAN
    from gan_kit.devices import best_device

    model = BCGAN.from_pretrained(name, map_location=best_device())
    return model, Exam(data, model.config, split, limit, seed)


@dataclass(frozen=True, kw_only=True)
class _Measuring(MeasureOptions):
    limit: int = 2000
    """How many garments each method makes."""
    seed: int = 0
    """Decides the samples."""
    lpips: str = "vgg"
    """The network of the diversity figure: vgg, alex (the paper's), the file of torchvision's AlexNet, or untrained."""

    def measure(self, name: str, others: Sequence[str], baselines: bool) -> Results:
        model, exam = _examined(name, self.data, self.split, self.limit, self.seed)
        from bc_gan.evaluation.evaluate import Evaluation
        from bc_gan.evaluation.methods import BASELINES, gather

        methods = gather(model, others, BASELINES * baselines, exam)
        return Evaluation(exam, self.extractor, self.judge, self.lpips).run(model, methods)


@dataclass(frozen=True, kw_only=True)
class Evaluate(CompareOptions, _Measuring):
    """Measure a model, its baselines and other methods on held-out garments: realism, compatibility and diversity."""

    model: Annotated[str, arg(aliases=["-m"])] = "upper-to-lower"
    """A bundled name, a model folder or a Hub id."""
    no_baselines: bool = False
    """Leave out the StyleGAN alone, random real garments, retrieval and the stylists' pairs."""

    def run(self) -> None:
        if self.write_inputs:
            _examined(self.model, self.data, self.split, self.limit, self.seed)[1].write(self.write_inputs)
            report({"inputs": str(self.write_inputs)}, [str(self.write_inputs)], self.json)
            return
        self.finish(self.measure(self.model, self.method, not self.no_baselines), self.report)


@dataclass(frozen=True, kw_only=True)
class Ablate(AblateOptions, _Measuring):
    """Train the whole method and each of the paper's ablations on one StyleGAN, for equal steps, and compare them."""

    out: Path = Path("runs/bc-gan-ablations")
    """The folder for each variant's run, and for the report. Rerunning the command resumes."""
    direction: Direction | None = None
    """By default that of the StyleGAN, or else upper-to-lower."""
    stylegan: str | None = None
    """Reuse the StyleGAN of this run, model folder or bundled model. By default one is trained first."""

    def run(self) -> None:
        if not self.data:
            raise ValueError(NEEDS_DATA)
        from bc_gan.training.runs import train_bcgan, train_stylegan

        def train(name: str, options: TrainOptions) -> bool:
            if name == "stylegan":
                return train_stylegan(options, self.direction)
            return train_bcgan(options, self.direction, self.stylegan or str(self.out / "stylegan"))

        first: dict[str, list[str]] = {"whole": []} if self.stylegan else {"stylegan": [], "whole": []}
        if self.train_variants(first | ABLATIONS, train):
            variants = [f"{name}={self.out / name}" for name in ABLATIONS]
            self.finish(self.measure(str(self.out / "whole/model"), variants, False), unused(self.out / "report"))


@dataclass(frozen=True, kw_only=True)
class Study(ServeOptions):
    """Run a blind preference study of your own, as in the paper's Table III."""

    folder: Positional[Path]
    """The study's trials and votes. With --data it is made; without, it goes on."""
    data: str = ""
    """A prepared set, a catalogue or a Hub id."""
    model: Annotated[str, arg(aliases=["-m"])] = "upper-to-lower"
    """A bundled name, a model folder or a Hub id."""
    method: Annotated[Repeated, arg(metavar="NAME=PLACE")] = field(default_factory=list)
    """A rival, as for `evaluate`. May be repeated. The stylists' pairs and random real ones always take part."""
    inputs: int = 100
    """How many given garments."""
    seed: int = 0
    """Decides the inputs and the samples."""
    table: bool = False
    """Print the table of the votes so far, and serve no page."""
    json: bool = False
    """Print that table as JSON."""

    def run(self) -> None:
        from bc_gan.evaluation import study
        from bc_gan.evaluation.methods import gather

        if self.data:
            if (self.folder / study.PLAN).exists():
                raise FileExistsError(f"{self.folder} already holds a study: to go on with it, leave out --data")
            model, exam = _examined(self.model, self.data, "test", max(4, self.inputs), self.seed)
            exam.ask_once(self.inputs)
            study.create_study(self.folder, exam, gather(model, self.method, ("stylists", "real"), exam))
        votes = study.Study(self.folder)
        if self.table or self.json:
            table = votes.table()
            lines = [
                "model > {}: {preference:.1%} ({interval[0]:.1%} to {interval[1]:.1%}), {votes} votes".format(
                    name, **row
                )
                for name, row in table.items()
            ]
            report(table, lines or ["There are no votes yet."], self.json)
            return
        from bc_gan.web.study import STYLE, build
        from gan_kit.web import serve

        serve(build(votes), STYLE, self.host, self.port)
