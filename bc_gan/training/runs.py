"""A training command from start to end: data, starting weights, stages."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from bc_gan.data.outfits import Outfits
from bc_gan.data.prepare import open_outfits
from bc_gan.directions import Direction, sides
from bc_gan.model import BCGAN
from bc_gan.stylegan import StyleGAN
from bc_gan.training.fitting import common_categories
from bc_gan.training.matcher import MatcherStage
from bc_gan.training.presets import PRESETS, Preset
from bc_gan.training.stylegan_adversarial import AdversarialStage
from bc_gan.training.stylegan_anchored import AnchoredStage
from bc_gan.training.stylegan_stage import StyleGANStage
from bc_gan.training.widening import require_wider, widened
from gan_kit.hub import CONFIG, HubModel, fingerprint, read_config
from gan_kit.options import TrainOptions
from gan_kit.settings import override
from gan_kit.training.loop import Trainer


def train_stylegan(options: TrainOptions, direction: Direction | None) -> bool:
    """Train a StyleGAN for the side that `direction` makes. True if it reached its last step."""
    run = _Run(options, direction, None)
    with run.trainer.running(run.settings(["model.stylegan", "stylegan"])):
        return run.trainer.train(run.stylegan_stage(lambda stylegan, _: stylegan))


def train_bcgan(options: TrainOptions, direction: Direction | None, stylegan: str | None) -> bool:
    """Train every stage, or only the encoder's on a given StyleGAN. True if the last stage reached its last step."""
    run = _Run(options, direction, stylegan)
    with run.trainer.running(run.settings(["model", "matcher"] + ["stylegan"] * (stylegan is None))):
        if stylegan is None:
            stage = run.stylegan_stage(lambda trained, _: run.bcgan(trained))
            if not run.trainer.train(stage):
                return False
            model = stage.export(stage.steps).round_to_half()
        else:
            model = run.bcgan(run.first_stylegan())
        assert isinstance(model, BCGAN)
        run.trainer.reseed("matcher")
        return run.trainer.train(
            MatcherStage(model, run.outfits, run.preset.matcher, lambda step: run.about(model, step))
        )


def load_model(name: str) -> BCGAN | StyleGAN:
    """Either kind of model, from a bundled name, a model folder, a run folder or a Hub id."""
    folder = Path(name) / "model" if (Path(name) / "model" / CONFIG).is_file() else BCGAN.locate(name)
    return (StyleGAN if read_config(folder)["kind"] == StyleGAN.kind else BCGAN).from_pretrained(folder)


def _stylegan_of(model: BCGAN | StyleGAN) -> StyleGAN:
    if isinstance(model, StyleGAN):
        return model
    model.stylegan.about = model.about.get("stylegan", {}) | {k: v for k, v in model.about.items() if k == "terms"}
    return model.stylegan


class _Run:
    def __init__(self, options: TrainOptions, direction: Direction | None, stylegan: str | None) -> None:
        self.options = options
        self.trainer = Trainer(options.out, options.seed, options.minutes, options.precision, options.tracker)
        self.init = load_model(options.init) if options.init else None
        source = load_model(stylegan) if stylegan else self.init
        self.stylegan = _stylegan_of(source) if source else None
        self.sources = {
            "init": self.init and fingerprint(self.init),
            "given_stylegan": stylegan and source and fingerprint(source),
        }
        self.preset = self._preset(direction)
        with self.trainer.accelerator.main_process_first():
            splits = open_outfits(options.data, options.prepared)
        config = self.preset.model
        self.outfits = Outfits(splits, config.direction, config.stylegan.size, validate=self.preset.validate)

    def _preset(self, direction: Direction | None) -> Preset:
        """The preset, in the shape of the models that the run starts from, with the user's settings."""
        preset = PRESETS[self.options.preset]
        config = self.init.config if isinstance(self.init, BCGAN) else preset.model
        side = self.stylegan and self.stylegan.about.get("side")
        implied: Direction = "lower-to-upper" if side == "upper" else "upper-to-lower"
        config = replace(
            config, direction=direction or implied, stylegan=self.stylegan.config if self.stylegan else config.stylegan
        )
        steps = [f"{stage}.steps={self.options.steps}" for stage in ("stylegan", "matcher") if self.options.steps]
        preset = override(replace(preset, model=config), steps + self.options.settings)
        if side and side != sides(preset.model.direction)[1]:
            raise ValueError(f"the starting model draws {side} garments, which does not fit {preset.model.direction}")
        if self.stylegan and self.sources["given_stylegan"] and preset.model.stylegan != self.stylegan.config:
            raise ValueError("model.stylegan is fixed by --stylegan")
        if self.stylegan:
            require_wider(self.stylegan.config, preset.model.stylegan)
        if isinstance(self.init, BCGAN) and replace(preset.model, stylegan=config.stylegan) != self.init.config:
            raise ValueError("the model's settings are fixed by --init; --stylegan reuses only f and g")
        return preset

    def settings(self, sections: list[str]) -> dict[str, Any]:
        """What may not change when the run resumes."""
        preset = asdict(self.preset)
        preset["model.stylegan"] = preset["model"]["stylegan"]
        del preset["stylegan"]["steps"], preset["matcher"]["steps"]
        fixed = {"direction": self.preset.model.direction, "validate": self.preset.validate, "trains": sections}
        return fixed | self.sources | {"data": self.outfits.fingerprint()} | {name: preset[name] for name in sections}

    def first_stylegan(self) -> StyleGAN:
        shape = self.preset.model.stylegan
        if not self.stylegan:
            return StyleGAN(shape)
        return self.stylegan if shape == self.stylegan.config else widened(self.stylegan, shape)

    def stylegan_stage(self, package: Callable[[StyleGAN, int], HubModel]) -> StyleGANStage:
        recipe, stylegan = self.preset.stylegan, self.first_stylegan().requires_grad_(True)
        stylegan.about |= {"side": sides(self.preset.model.direction)[1], "photos": len(self.outfits.made)}
        stylegan.about |= {"seed": self.options.seed, "method": recipe.method, "batch": recipe.batch}
        stage = AnchoredStage if recipe.method == "anchored" else AdversarialStage
        return stage(stylegan, self.outfits.made, recipe, package)

    def bcgan(self, stylegan: StyleGAN) -> BCGAN:
        """The model before the encoder's stage: new, or `--init`'s, around `stylegan`."""
        self.trainer.reseed("bcgan")
        model = BCGAN(replace(self.preset.model, categories=common_categories(self.outfits.made)))
        if isinstance(self.init, BCGAN):
            for part in ("encoder", "given_look", "made_look", "scorer"):
                model.get_submodule(part).load_state_dict(self.init.get_submodule(part).state_dict())
        model.stylegan.load_state_dict(stylegan.state_dict())
        model.about = {"stylegan": dict(stylegan.about)}
        model.about = self.about(model, 0)
        return model

    def about(self, model: BCGAN, step: int) -> dict[str, Any]:
        inherited = self.init.about.get("matcher", {}).get("steps", 0) if isinstance(self.init, BCGAN) else 0
        facts = {"steps": inherited + step, "batch": self.preset.matcher.batch, "pairs": len(self.outfits.pairs)}
        stylegan = dict(model.about["stylegan"])
        stylegan.pop("terms", None)
        terms = {k: v for k, v in (self.stylegan.about if self.stylegan else {}).items() if k == "terms"}  # inherited
        return terms | {
            "preset": self.options.preset,
            "stylegan": stylegan,
            "matcher": facts | {"seed": self.options.seed},
        }
