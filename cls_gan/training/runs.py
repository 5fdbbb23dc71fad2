"""A training command from start to end: data, starting weights, the stage."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from operator import ge
from typing import Any

import datasets
from torch import nn

from cls_gan.attributes import Attributes
from cls_gan.data.labelled import Labelled, attributes_of
from cls_gan.data.prepare import open_labelled
from cls_gan.model import ClsGAN
from cls_gan.networks.residual import ResidualGenerator, ResNet
from cls_gan.training.paper_stage import PaperStage
from cls_gan.training.presets import Preset, preset_for
from cls_gan.training.style_stage import StyleStage
from cls_gan.training.window_stage import WindowStage
from gan_kit.backbones import FeatureMaps
from gan_kit.hub import fingerprint
from gan_kit.options import TrainOptions
from gan_kit.settings import override
from gan_kit.training.loop import Trainer
from gan_kit.training.run_folder import RunFolder

STAGES = {"windows": WindowStage, "styles": StyleStage, "paper": PaperStage}


def train_clsgan(options: TrainOptions, exclusive: Sequence[Sequence[str]] = ()) -> bool:
    """True if the run reached its last step."""
    trainer = Trainer(options.out, options.seed, options.minutes, options.precision, options.tracker)
    init = ClsGAN.from_pretrained(options.init) if options.init else None
    with trainer.accelerator.main_process_first():
        splits = open_labelled(options.data, options.prepared)
    preset = _preset(options, splits, init, exclusive)
    photos = Labelled(splits, preset.model.attributes, preset.model.size, "train", preset.validate)
    for name, column in zip(preset.model.attributes.names, photos.labels.T, strict=True):
        if column.all() or not column.any():
            raise ValueError(f"{'every' if column.all() else 'no'} training photo has {name}, so it cannot be learned")
    settings: dict[str, Any] = asdict(preset) | {
        "init": fingerprint(init) if init else None,
        "data": photos.fingerprint(),
    }
    del settings["recipe"]["steps"]

    def about(step: int) -> dict[str, Any]:
        earlier = init.about if init else {}
        facts = {"preset": options.preset, "steps": earlier.get("steps", 0) + step, "batch": preset.recipe.batch}
        terms = {key: value for key, value in earlier.items() if key == "terms"}
        return terms | facts | {"photos": len(photos), "seed": options.seed}

    with trainer.running(settings):
        stage = STAGES[preset.recipe.method]
        return trainer.train(stage(_first_model(preset, init), photos, preset.recipe, about, init is not None))


def _preset(
    options: TrainOptions, splits: datasets.DatasetDict, init: ClsGAN | None, exclusive: Sequence[Sequence[str]]
) -> Preset:
    """The preset, in the shape of the data and of the model that the run starts from, with the user's settings."""
    attributes, subject = attributes_of(splits), splits["train"]["subject"][0]
    groups = tuple(tuple(attributes.names[attributes.index(name)] for name in group) for group in exclusive)
    attributes = replace(attributes, exclusive=attributes.exclusive + groups)
    preset = preset_for(options.preset, subject, attributes, len(splits["train"]))
    if (
        preset.recipe.method == "styles"
        and (kept := RunFolder(options.out).settings()).get("recipe.method") == "windows"
    ):
        # A run of art that began by that method goes on by it, with its own values.
        own = (key for key in kept if key.startswith(("recipe.", "model.network.")))
        preset = override(preset, [f"{key}={json.dumps(kept[key])}" for key in own])
    if init:
        if init.config.subject != subject:
            raise ValueError(f"--init is a model of {init.config.subject}, and the data shows {subject}")
        preset = replace(preset, model=replace(init.config, attributes=attributes))
    preset = override(preset, [f"recipe.steps={options.steps}"] * bool(options.steps) + options.settings)
    model, recipe = preset.model, preset.recipe
    if init:
        before, blocks = init.config.network, model.network.decoder_blocks
        deeper = before.design == "residual" and all(map(ge, blocks, before.decoder_blocks, strict=False))
        if (model.network, model.size) != (
            replace(before, decoder_blocks=blocks) if deeper else before,
            init.config.size,
        ):
            raise ValueError("the network and its size are fixed by --init, except that decoder_blocks may be raised")
    if recipe.method == "styles" and not (subject == "scenes" and attributes.domains):
        raise ValueError("the method `styles` needs scenes that each belong to one domain")
    if recipe.method != "paper" and model.network.design == "paper":
        raise ValueError("the paper's network trains only by the paper's method: pass --preset paper")
    if subject == "scenes" and (recipe.crop > model.size or recipe.crop % model.network.stride):
        raise ValueError(f"recipe.crop must be a multiple of {model.network.stride}, and at most {model.size}")
    return preset


def _first_model(preset: Preset, init: ClsGAN | None) -> ClsGAN:
    model, recipe = ClsGAN(preset.model), preset.recipe
    backbone = (recipe.styles if recipe.method == "styles" else recipe.windows).backbone
    if init:
        _inherit(model, init)
    elif isinstance(model.generator, ResidualGenerator) and "." in backbone:
        _copy_backbone(model.generator.content_encoder, backbone)
    return model


def _inherit(model: ClsGAN, init: ClsGAN) -> None:
    """Take all of `init`'s weights. An attribute keeps what was learned under its name, and a new one starts afresh."""
    known = Attributes(init.attributes)
    shared = [(new, old) for new, name in enumerate(model.attributes) if (old := known.find(name)) is not None]
    weights, slices = model.generator.state_dict(), model.generator.label_slices()
    for name in weights.keys() - init.generator.state_dict().keys():
        if name.endswith("mix.alpha"):  # an added block begins by passing its input on
            weights[name].fill_(1.0)
    for name, learned in init.generator.state_dict().items():
        if name not in slices:
            weights[name].copy_(learned)
            continue
        axis, before, copies = slices[name]
        mine, theirs = (tensor.movedim(axis, 0) for tensor in (weights[name], learned))
        mine[:before] = theirs[:before]
        for new, old in shared:
            for copy in range(copies):
                mine[before + copy * len(model.attributes) + new] = theirs[before + copy * len(init.attributes) + old]


def _copy_backbone(encoder: ResNet, name: str) -> None:
    source = FeatureMaps(name)
    mine, theirs = ([m for m in net.modules() if isinstance(m, nn.Conv2d)] for net in (encoder, source.network))
    if [layer.weight.shape for layer in mine] != [layer.weight.shape for layer in theirs[: len(mine)]]:
        raise ValueError(f"model.network.encoder_widths do not fit {name}; E_c takes its weights from a ResNet-18")
    for layer, pretrained in zip(mine, theirs, strict=False):
        layer.load_state_dict(pretrained.state_dict())
    encoder.mean.copy_(2 * source.mean - 1)
    encoder.std.copy_(2 * source.std)
