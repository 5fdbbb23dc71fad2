import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from datasets import load_from_disk
from synthetic import face, scene, write_domains, write_labelled

from cls_gan import ClsGAN
from cls_gan.alignment import CELEBA_CROP
from cls_gan.cli import main
from cls_gan.data.labelled import Labelled, attributes_of
from cls_gan.training.edits import EditSampler
from cls_gan.training.paper_stage import PaperStage
from cls_gan.training.presets import preset_for
from cls_gan.training.recipes import WindowRecipe
from cls_gan.training.window_losses import lattice_loss
from cls_gan.training.window_stage import WindowStage
from gan_kit.settings import override

ROOT = Path(__file__).parents[1]
PAPER = ["recipe.method=paper", "recipe.critic_steps=2", "recipe.rate=0.0002", "recipe.critic_rate=0.0002"]
PAPER += ["model.network.design=paper", "model.network.encoder_widths=[8,8,8]"]
PAPER += ["model.network.decoder_widths=[8,8]", "model.network.decoder_blocks=[2,1]"]
STYLES = ["recipe.method=styles"]
BOTH = pytest.mark.parametrize("settings", [[], PAPER], ids=["windows", "paper"])
QUICK_JUDGES = ["--judge", "test_resnet", "--extractor", "test_resnet"]


def flags(data, out, steps, *extra, settings=()):
    sets = [word for setting in settings for word in ("--set", setting)]
    return ["--data", str(data), "--out", str(out), "--preset", "tiny", "--steps", str(steps), *sets, *map(str, extra)]


def train(*args, **options):
    main(["train", *flags(*args, **options)])


def weights(run):
    return (Path(run) / "model/model.safetensors").read_bytes()


def test_a_tiny_run_learns_to_put_on_a_hat_and_leaves_the_rest(editor):
    model, bare = ClsGAN.from_pretrained(editor), face([], 500).crop(CELEBA_CROP)
    change = np.asarray(model.edit(bare, {"red hat": 1}, aligned=True), float) - np.asarray(bare)
    hat, scarf = change[15:40, 50:120].mean((0, 1)), change[135:160, 50:120].mean((0, 1))
    assert hat[0] - hat[2] > 60 and np.abs(scarf).max() < 15
    said = model.predict(face(["Blue_Scarf"], 501).crop(CELEBA_CROP), aligned=True)
    assert said["Red_Hat"] < 0.3 < 0.7 < said["Blue_Scarf"]


def test_the_lattice_loss_sees_a_grid_and_spares_texture_and_tint():
    draws = torch.Generator().manual_seed(0)
    grid = torch.randn(2, 3, 4, 4, generator=draws).tile(28, 28)
    texture = torch.randn(2, 3, 112, 112, generator=draws)
    assert lattice_loss(grid) > 8 * lattice_loss(texture)
    assert lattice_loss(torch.ones_like(grid)) < 1e-6


def test_styles_learns_each_domains_colour_and_strokes_and_keeps_the_shapes(domains, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)  # so small a run can end elsewhere when its sums are taken in another order
    coloured_lines = ["recipe.styles.fringe_weight=0", "recipe.styles.blot_weight=0"]  # which these styles are made of
    strokes = ["model.network.decoder_widths=[24,24,24]", "recipe.styles.texture_weight=8"]  # the toy VGG is faint
    train(domains, "run", 300, settings=[*STYLES, *coloured_lines, *strokes, "recipe.rate=0.02", "recipe.batch=8"])
    model, photo = ClsGAN.from_pretrained("run/model"), scene("photo", 99)
    across, down = (np.asarray(model.edit(photo, {name: 1}), float) for name in ("across", "down"))
    assert (across[..., 0] - across[..., 2]).mean() > 15 and (down[..., 2] - down[..., 0]).mean() > 15
    uprightness = [np.abs(np.diff(x, axis=1)).mean() / np.abs(np.diff(x, axis=0)).mean() for x in (across, down)]
    assert uprightness[0] < 0.8 and uprightness[1] > 1.25
    assert np.corrcoef(across.mean(2).ravel(), np.asarray(photo).mean(2).ravel())[0, 1] > 0.7


def test_crispness_sharpens_the_hard_domains_and_no_other(domains):
    detail = []
    for share in (0, 0.8):
        own = ["recipe.styles.texture_weight=8", 'recipe.styles.hard=["across"]', f"recipe.styles.crispness={share}"]
        train(domains, f"run{share}", 80, settings=[*STYLES, *own, "recipe.rate=0.02", "recipe.batch=8"])
        model = ClsGAN.from_pretrained(f"run{share}/model")
        edits = np.array([model.edit(scene("photo", 99), {name: 1}) for name in ("across", "down")], float)
        detail.append(np.abs(np.diff(edits, axis=1)).mean((1, 2, 3)) + np.abs(np.diff(edits, axis=2)).mean((1, 2, 3)))
    hard, other = detail[1] / detail[0]
    assert hard > 1.3 * other and hard > 1.3


def test_art_trains_by_styles_unless_its_run_began_by_windows(domains, monkeypatch):
    attributes = attributes_of(load_from_disk(domains))
    assert preset_for("fast", "scenes", attributes, 40).recipe.method == "styles"
    train(domains, "straight", 3)
    train(domains, "earlier", 2)
    today = override(preset_for("tiny", "scenes", attributes, 40), [*STYLES, "recipe.batch=6"])
    monkeypatch.setattr("cls_gan.training.runs.preset_for", lambda *_: today)
    train(domains, "earlier", 3)
    assert weights("earlier") == weights("straight")


def test_examples_have_what_was_asked_and_regions_cover_their_attribute(labelled):
    splits = load_from_disk(labelled)
    sampler = EditSampler(attributes_of(splits), Labelled(splits, attributes_of(splits), 32, "train"), WindowRecipe())
    plan = sampler.plan(64, torch.ones(2))
    changed = plan.targets != plan.labels
    assert changed.any(1).all() and plan.shown[changed].equal(plan.targets[changed])
    hat, scarf = sampler.regions[:, [5, 27], 16]
    assert hat[0] > 0.5 > hat[1] and scarf[1] > 0.5 > scarf[0]


@pytest.mark.parametrize(("kind", "settings"), [(WindowStage, []), (PaperStage, PAPER)])
def test_every_trained_parameter_gets_a_gradient(labelled, kind, settings):
    splits = load_from_disk(labelled)
    preset = override(preset_for("tiny", "faces", attributes_of(splits), 50), settings)
    stage = kind(
        ClsGAN(preset.model), Labelled(splits, preset.model.attributes, 32, "train"), preset.recipe, dict, False
    )
    phases, reached = stage.optimizers(), set()
    stage.begin()
    for step in range(4):
        for update in stage.updates(stage.draw(step)):
            parameters = [p for optimizer in phases[update.phase] for p in optimizer.param_groups[0]["params"]]
            gradients = torch.autograd.grad(sum(update.losses.values()), parameters, materialize_grads=True)
            for parameter, gradient in zip(parameters, gradients, strict=True):
                reached |= {parameter} if gradient.isfinite().all() and gradient.any() else set()
                parameter.data -= 0.001 * gradient.sign()
    assert [name for name, p in stage.named_parameters() if p.requires_grad and p not in reached] == []


@BOTH
def test_a_stopped_or_extended_run_ends_bit_for_bit_as_a_straight_one(labelled, settings):
    train(labelled, "straight", 4, settings=settings)
    train(labelled, "pieces", 2, settings=settings)
    for _ in range(2):  # each takes one step, saves and stops
        train(labelled, "pieces", 4, "--minutes", 1e-9, settings=settings)
    assert weights("pieces") == weights("straight")
    with pytest.raises(SystemExit, match=r"recipe\.batch was 4, now 6"):
        train(labelled, "pieces", 5, settings=[*settings, "recipe.batch=6"])


@BOTH
def test_two_processes_see_different_batches_and_end_with_equal_weights(labelled, settings):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", ROOT / "tests/record_ranks.py", "cls_gan"]
    subprocess.run(
        [*launch, *flags(labelled, "run", 3, settings=settings)], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    first, second = (torch.load(f"clsgan-{rank}.pt") for rank in (0, 1))
    assert first["losses"] != second["losses"]
    assert all(a.equal(b) for a, b in zip(first["parameters"], second["parameters"], strict=True))


@BOTH
@pytest.mark.parametrize("ablation", ["model.network.shortcuts=none", "recipe.adversarial_classifier=false"])
def test_ablations_train_in_bf16(labelled, settings, ablation):
    train(labelled, "whole", 2, "--precision", "bf16", settings=settings)
    train(labelled, "ablated", 2, "--precision", "bf16", settings=[*settings, ablation])
    assert weights("whole") != weights("ablated")


def test_the_launcher_trains_on_raw_domain_folders(capsys):
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--cpu",
        "--num_processes=1",
        ROOT / "train/clsgan.py",
    ]
    subprocess.run([*launch, *flags(write_domains(Path("photos")), "run", 3)], check=True)
    assert sum(ClsGAN.from_pretrained("run/model").predict("photos/red/0.png").values()) == pytest.approx(1)
    main(["evaluate", "--model", "run/model", "--data", str(next(Path("run/data").iterdir())), *QUICK_JUDGES, "--json"])
    figures = json.loads(capsys.readouterr().out)
    assert figures["judge_accuracy_red"] == 1 and figures["edit_accuracy_red"] == 0 and "drift" not in figures


def test_init_keeps_what_it_knew_under_each_name(editor):
    table = write_labelled(Path("photos"), 16) / "labels.csv"
    table.write_text(table.read_text().replace("Red_Hat,Blue_Scarf", "Other,Red Hat"))
    main(["prepare", "photos", "-o", "set", "--subject", "faces"])
    train(
        "set",
        "run",
        1,
        "--init",
        editor,
        "--exclusive",
        "other,red hat",
        settings=["recipe.windows.attribute_rate=1e-9"],
    )
    before, after, bare = (
        ClsGAN.from_pretrained(editor),
        ClsGAN.from_pretrained("run/model"),
        face([]).crop(CELEBA_CROP),
    )
    assert (
        after.config.attributes.exclusive == (("Other", "Red Hat"),)
        and after.about["steps"] == before.about["steps"] + 1
    )
    assert after.predict(bare, aligned=True)["Red Hat"] == pytest.approx(
        before.predict(bare, aligned=True)["Red_Hat"], abs=1e-3
    )
    pictures = (
        model.edit(
            bare,
            {"Red_Hat": 1, model.attributes[1 - i]: model.predict(bare, aligned=True)[model.attributes[1 - i]]},
            aligned=True,
        )
        for i, model in enumerate((before, after))
    )
    assert np.abs(np.subtract(*(np.asarray(picture, float) for picture in pictures))).max() <= 1


def test_one_attribute_is_enough():
    main(
        [
            "prepare",
            str(write_labelled(Path("photos"), 32)),
            "-o",
            "set",
            "--attributes",
            "red hat",
            "--subject",
            "scenes",
        ]
    )
    train("set", "run", 3)
    assert list(ClsGAN.from_pretrained("run/model").predict(face([]))) == ["Red_Hat"]


def test_a_run_that_cannot_work_is_refused(labelled):
    table = write_labelled(Path("photos"), 16) / "labels.csv"
    table.write_text(table.read_text().replace(",1\n", ",0\n"))
    for arguments, cause in [
        (flags("photos", "run", 2), "no training photo has Blue_Scarf"),
        (flags(labelled, "run", 2, "--exclusive", "red hat,wig"), "unknown attribute 'wig'"),
        (flags(labelled, "run", 2, settings=PAPER[1:]), "--preset paper"),
        (flags(labelled, "run", 2, settings=STYLES), "needs scenes that each belong to one domain"),
        (flags(labelled, "run", 2, settings=["recipe.styles.crispness=1"]), "crispness must be at least 0 and below 1"),
        ([], "--data is missing"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            main(["train", *arguments])


def test_init_adds_blocks_that_first_change_nothing(labelled, editor):
    train(labelled, "run", 1, "--init", editor, settings=["model.network.decoder_blocks=[2,1,3]"])  # only a warm-up
    old, new, picture = ClsGAN.from_pretrained(editor), ClsGAN.from_pretrained("run/model"), torch.rand(1, 3, 32, 32)
    push = torch.eye(1, len(old.attributes))
    before, after = (model.generator.decode(model.generator.encode(picture), push).pictures for model in (old, new))
    assert len(new.generator.levels[2].blocks) == 3 and after.allclose(before, atol=1e-5)
    with pytest.raises(SystemExit, match="fixed by --init"):
        train(labelled, "other", 1, "--init", "run/model", settings=["model.network.decoder_blocks=[1,1,1]"])
