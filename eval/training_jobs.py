"""The benchmark's jobs for preparing, training and evaluating, and for the `paper` presets. The data is generated."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pandas as pd
import torch
from inference_jobs import aligned_face
from measuring import Job, cli

from bc_gan.data.outfits import Outfits
from bc_gan.data.prepare import open_outfits
from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from bc_gan.stylegan import StyleGAN
from bc_gan.training.matcher import MatcherStage
from bc_gan.training.presets import PRESETS
from bc_gan.training.stylegan_adversarial import AdversarialStage
from bc_gan.training.stylegan_anchored import AnchoredStage
from cls_gan.data.celeba import ATTRIBUTES
from cls_gan.data.labelled import Labelled, attributes_of
from cls_gan.data.prepare import open_labelled
from cls_gan.examples import PORTRAIT
from cls_gan.model import ClsGAN
from cls_gan.training.paper_stage import PaperStage
from cls_gan.training.presets import preset_for
from cls_gan.training.runs import STAGES
from gan_kit.devices import best_device
from gan_kit.images import read_image
from gan_kit.training.loop import Trainer
from gan_kit.training.replay import REHEARSALS
from gan_kit.training.stage import Stage

GARMENTS, FACES = 32, 200  # of each side, and in all
GPU_ROUNDS = 8
LATE = 1001  # a step after every warm-up, and one that has none of StyleGAN2's lazy penalties


def data_jobs(folder: Path) -> Iterator[Job]:
    for package, source, photos, model in (
        ("bc_gan", _catalogue(folder), 2 * GARMENTS, "upper-to-lower"),
        ("cls_gan", _faces(folder), FACES, "celeba"),
    ):
        name, command = package.replace("_", "-"), partial(cli, package, folder)
        yield Job(f"`{name} prepare`, {photos} photos", command("prepare", source, "-o", name), runs=1)
        measuring = ["evaluate", "--model", model, "--data", name, "--limit", 16]
        yield Job(f"`{name} evaluate --limit 16` on them", command(*measuring), runs=1)


def fast_jobs(folder: Path, batch: int | None) -> Iterator[Job]:
    preset = PRESETS["fast"]
    outfits = Outfits(_outfits(folder), preset.model.direction, preset.model.stylegan.size)
    first = replace(preset.stylegan, batch=batch or preset.stylegan.batch)
    stylegan = AnchoredStage(StyleGAN(preset.model.stylegan), outfits.made, first, lambda model, _: model)
    yield _steps("`stylegan`", stylegan, first.batch, 4, folder)
    matcher = MatcherStage(BCGAN(preset.model), outfits, replace(preset.matcher, samples=64), lambda _: {})
    yield _steps("`matcher`", matcher, preset.matcher.batch, preset.matcher.diversity_every, folder)
    for splits in (_labelled(folder), open_labelled(str(_scenes(folder)), folder / "sets")):
        own = preset_for("fast", splits["train"]["subject"][0], attributes_of(splits), FACES)
        recipe = replace(own.recipe, batch=batch or own.recipe.batch, styles=replace(own.recipe.styles, squares=32))
        photos = Labelled(splits, own.model.attributes, own.model.size, "train")
        stage = STAGES[recipe.method](ClsGAN(own.model), photos, recipe, dict, False)
        yield _steps(f"`clsgan` by `{recipe.method}`", stage, recipe.batch, 2, folder)


def paper_jobs(folder: Path, peer: dict[str, Any], batch: int | None) -> Iterator[Job]:
    def with_peer(key: str, job: Job, *arguments: object) -> Iterator[Job]:
        yield job
        if key in peer:
            yield job._replace(name="its peer", work=partial(peer[key], *arguments))

    preset, top, splits = PRESETS["paper"], read_image(example_paths("upper")[0]), _labelled(folder)
    model = BCGAN(preset.model).to(best_device()).eval()
    job = Job("`paper`: `generate`, n = 4", partial(model.generate, top, 4, 0), 4, runs=2)
    yield from with_peer("paper_generate", job, top, 4)
    faces, crop = preset_for("paper", "faces", attributes_of(splits), FACES), aligned_face()
    editor = ClsGAN(faces.model).to(best_device()).eval()
    for n in (1, len(ATTRIBUTES)):
        work = partial(editor.edit_many, crop, [{name: 1.0} for name in ATTRIBUTES[:n]], aligned=True)
        yield from with_peer("paper_edit", Job(f"`paper`: `edit_many`, n = {n}", work, n, 8 // n + 2), crop, n)

    outfits = Outfits(_outfits(folder), preset.model.direction, preset.model.stylegan.size)
    first = replace(preset.stylegan, batch=batch or preset.stylegan.batch)
    stage: Stage = AdversarialStage(StyleGAN(preset.model.stylegan), outfits.made, first, lambda model, _: model)
    job = _steps("`paper`: `stylegan`", stage, first.batch, 0, folder)
    yield from with_peer("paper_stylegan_step", job, first.batch)
    second = replace(preset.matcher, batch=batch or preset.matcher.batch, samples=2)
    job = _steps("`paper`: `matcher`", MatcherStage(model, outfits, second, lambda _: {}), second.batch, 0, folder)
    yield from with_peer("paper_matcher_step", job, second.batch)
    recipe = replace(faces.recipe, batch=batch or faces.recipe.batch)
    stage = PaperStage(editor.train(), Labelled(splits, faces.model.attributes, 128, "train"), recipe, dict, False)
    yield from with_peer("paper_clsgan_step", _steps("`paper`: `clsgan`", stage, recipe.batch, 0, folder), recipe.batch)


def _steps(name: str, stage: Stage, batch: int, steps: int, folder: Path) -> Job:
    """So many steps in a row; or, for 0, one step without the lazy terms."""
    trainer, numbers = Trainer(folder / "run", 0), count(LATE)
    take_step = trainer.stepper(stage, trainer.place(stage))
    stage.begin()

    def work() -> None:
        for step in [next(numbers) for _ in range(steps)] or [LATE]:
            take_step(step)

    if torch.cuda.is_available():  # until each kind of step is recorded
        steps *= GPU_ROUNDS
        for _ in range(REHEARSALS):
            work()
    title = f"{name}, {steps} steps of {batch}" if steps else f"{name}, a step of {batch}"
    return Job(title, work, batch * max(1, steps), runs=0 if steps or torch.cuda.is_available() else 2)


@cache
def _catalogue(folder: Path) -> Path:
    (source := folder / "catalogue").mkdir()
    for side, other, direction in (("lower", "upper", "upper-to-lower"), ("upper", "lower", "lower-to-upper")):
        for number, match in enumerate(BCGAN.from_pretrained(direction).generate(example_paths(other)[0], GARMENTS, 0)):
            match.image.resize((256, 256)).save(source / f"{side}-{number}.jpg")
    pairs = {side: [f"{side}-{number}.jpg" for number in range(GARMENTS)] for side in ("upper", "lower")}
    pd.DataFrame(pairs).to_csv(source / "pairs.csv", index=False)
    return source


@cache
def _scenes(folder: Path) -> Path:
    """Parts of the portrait, as they are and as Monet's."""
    photo, source = read_image(PORTRAIT), folder / "scenes"
    for name, picture in (("photo", photo), ("monet", ClsGAN.from_pretrained("paintings").edit(photo, {"monet": 1}))):
        (source / name).mkdir(parents=True)
        for corner in range(0, 256, 16):
            picture.crop((corner, corner, corner + 256, corner + 256)).save(source / name / f"{corner}.jpg")
    return source


@cache
def _faces(folder: Path) -> Path:
    """The portrait in CelebA's frame, at slight tilts and under random labels."""
    (source := folder / "faces").mkdir()
    labels = pd.DataFrame(np.random.default_rng(0).integers(2, size=(FACES, len(ATTRIBUTES))), columns=ATTRIBUTES)
    labels.insert(0, "image", [f"{number}.jpg" for number in range(FACES)])
    labels.to_csv(source / "labels.csv", index=False)
    face = aligned_face().resize((178, 218))
    for number, name in enumerate(labels["image"]):
        face.rotate(10 * number / FACES).save(source / name)
    return source


def _outfits(folder: Path) -> datasets.DatasetDict:
    return open_outfits(str(_catalogue(folder)), folder / "sets")


def _labelled(folder: Path) -> datasets.DatasetDict:
    return open_labelled(str(_faces(folder)), folder / "sets")
