import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from datasets import load_from_disk
from safetensors.torch import load_file
from synthetic import COLOURS, RULE, garment

from bc_gan import BCGAN, StyleGAN
from bc_gan.cli import main
from bc_gan.data.outfits import Outfits
from bc_gan.training import losses
from bc_gan.training.matcher import MatcherStage
from bc_gan.training.presets import PRESETS
from bc_gan.training.stylegan_adversarial import AdversarialStage
from bc_gan.training.stylegan_anchored import AnchoredStage
from bc_gan.training.widening import widened
from gan_kit.settings import override

ROOT = Path(__file__).parents[1]
QUICK = [
    "stylegan.sketch_steps=2",
    "stylegan.critic_warmup=1",
    "matcher.samples=16",
    "matcher.diversity_every=2",
]
PAPER_FLOW = ["model.flow=image", "matcher.tower_widths=[8]", "matcher.batch=4"]
PLAIN = ["stylegan.method=adversarial", "model.stylegan.matte=false", "model.stylegan.projected_stem=false"]


def flags(data, out, steps, *extra, settings=()):
    sets = [word for setting in (*QUICK, *settings) for word in ("--set", setting)]
    return ["--data", str(data), "--out", str(out), "--preset", "tiny", "--steps", str(steps), *sets, *map(str, extra)]


def train(*args, **options):
    main(["train", *flags(*args, **options)])


def weights(run):
    return (Path(run) / "model/model.safetensors").read_bytes()


def rows(run):
    return [json.loads(line) for line in (Path(run) / "metrics.jsonl").read_text().splitlines()]


def share_following_the_rule(model):
    verdicts = []
    for seed in range(8):
        top = list(RULE)[seed % 2]
        for match in model.generate(garment("upper", top, 5000 + seed), n=8, seed=seed):
            waist = np.asarray(match.image)[5:10, 13:19].mean((0, 1))
            verdicts.append(min(RULE.values(), key=lambda name: np.abs(waist - COLOURS[name]).sum()) == RULE[top])
    return np.mean(verdicts)


def test_a_tiny_run_learns_the_planted_rule(trained):
    model = BCGAN.from_pretrained(trained / "model")
    assert share_following_the_rule(model) > 0.85
    for top, bottom in RULE.items():
        candidates = [garment("lower", colour, 6000) for colour in RULE.values()]
        best, worst = model.rank(garment("upper", top, 6001), candidates)
        assert best.item is candidates[list(RULE.values()).index(bottom)]
        assert best.score > worst.score + 10


def test_without_the_compatibility_loss_the_rule_is_not_learnt(trained, prepared):
    train(prepared, "run", 100, "--stylegan", trained, settings=["matcher.compatibility_weight=0"])
    assert share_following_the_rule(BCGAN.from_pretrained("run/model")) < 0.7


def test_the_scorer_alone_can_teach_the_rule(trained, prepared):
    settings = ["matcher.compatibility_weight=0", "matcher.scorer_weight=3"]
    train(prepared, "run", 300, "--stylegan", trained, settings=settings)
    assert share_following_the_rule(BCGAN.from_pretrained("run/model")) > 0.8


@pytest.mark.parametrize("settings", [[], PAPER_FLOW])
def test_f_and_g_are_unchanged_by_the_encoders_training(trained, prepared, settings):
    train(prepared, "run", 5, "--stylegan", trained, settings=settings)
    before = load_file(trained / "model/model.safetensors")
    after = torch.load("run/checkpoints/matcher.pt")["stage"]
    names = [name for name in before if name.startswith("stylegan.")]
    assert len(names) > 30
    assert all(after[f"model.{name}"].equal(before[name].float()) for name in names)
    assert {row["stage"] for row in rows("run")} == {"matcher"}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (AnchoredStage, []),
        (AdversarialStage, PLAIN),
        (MatcherStage, []),
        (MatcherStage, PAPER_FLOW),
        (MatcherStage, ["matcher.realism_critic=pixels"]),
        (MatcherStage, ["matcher.realism_critic=none", "matcher.contrastive=false", "matcher.diversity_weight=0"]),
    ],
)
def test_every_trained_parameter_gets_a_gradient(prepared, kind, settings):
    preset = override(PRESETS["tiny"], QUICK + settings)
    outfits = Outfits(load_from_disk(prepared), "upper-to-lower", 32)
    if kind is MatcherStage:
        stage = kind(BCGAN(preset.model), outfits, preset.matcher, dict)
    else:
        stage = kind(StyleGAN(preset.model.stylegan), outfits.made, preset.stylegan, None)
    phases = stage.optimizers()
    stage.begin()
    for step in range(5):
        for update in stage.updates(stage.draw(step)):
            parameters = [p for optimizer in phases[update.phase] for p in optimizer.param_groups[0]["params"]]
            gradients = torch.autograd.grad(sum(update.losses.values()), parameters, materialize_grads=True)
            for parameter, gradient in zip(parameters, gradients, strict=True):
                assert gradient.isfinite().all()
                parameter.reached = getattr(parameter, "reached", False) or bool(gradient.any())
                parameter.data -= 0.001 * gradient.sign()
    missed = [name for name, p in stage.named_parameters() if p.requires_grad and not getattr(p, "reached", False)]
    assert missed == []


@pytest.mark.parametrize("settings", [[], PLAIN + PAPER_FLOW])
def test_a_stopped_or_extended_run_ends_bit_for_bit_as_a_straight_one(prepared, settings):
    train(prepared, "straight", 5, settings=settings)
    train(prepared, "pieces", 3, settings=settings)
    for _ in range(8):  # each takes one step, saves and stops
        train(prepared, "pieces", 5, "--minutes", 1e-9, settings=settings)
        assert BCGAN.from_pretrained("pieces/model").generate(garment("upper", "red"), 1)
    assert weights("pieces") == weights("straight")
    assert [row["step"] for row in rows("pieces") if row["stage"] == "matcher"] == [1, 2, 3, 4, 5]


def test_signals(prepared):
    """Ctrl-C saves first, and SIGKILL in a run that is saving all the time loses nothing."""
    always_saving = "import sys, gan_kit.training.loop as l, bc_gan.cli as c; l.CHECKPOINT_SECONDS = 0; c.main()"
    command = [sys.executable, "-c", always_saving, "train", *flags(prepared, "run", 12)]
    for number, stage, code in ((signal.SIGINT, "stylegan", 0), (signal.SIGKILL, "matcher", -signal.SIGKILL)):
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while process.poll() is None and not Path(f"run/checkpoints/{stage}.pt").exists():
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() == code
        assert torch.load(f"run/checkpoints/{stage}.pt")["step"] < 12
        BCGAN.from_pretrained("run/model")
    train(prepared, "run", 12)
    train(prepared, "straight", 12)
    assert weights("run") == weights("straight")


@pytest.mark.parametrize("settings", [[], PLAIN + PAPER_FLOW])
def test_two_processes_see_different_batches_and_end_with_equal_weights(prepared, settings):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", ROOT / "tests/record_ranks.py", "bc_gan"]
    subprocess.run(
        [*launch, *flags(prepared, "run", 4, settings=settings)], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    for stage in ("stylegan", "matcher"):
        first, second = (torch.load(f"{stage}-{rank}.pt") for rank in (0, 1))
        assert first["losses"] != second["losses"]
        assert all(a.equal(b) for a, b in zip(first["parameters"], second["parameters"], strict=True))


def test_the_launchers_train_from_a_raw_catalogue_and_reuse_a_stylegan(catalogue):
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--cpu", "--num_processes=1"]
    other_way = ["--direction", "lower-to-upper"]
    subprocess.run([*launch, ROOT / "train/stylegan.py", *flags(catalogue, "sg", 3, *other_way)], check=True)
    assert StyleGAN.from_pretrained("sg/model").about["side"] == "upper"
    subprocess.run([*launch, ROOT / "train/bcgan.py", *flags(catalogue, "bc", 3, "--stylegan", "sg")], check=True)
    assert BCGAN.from_pretrained("bc/model").config.direction == "lower-to-upper"


@pytest.mark.parametrize("settings", [[], PLAIN + PAPER_FLOW])
def test_bf16_trains(prepared, settings):
    train(prepared, "run", 4, "--precision", "bf16", settings=settings)
    AcceleratorState._reset_state(True)  # a process has one precision
    train(prepared, "full", 4, "--precision", "no", settings=settings)
    assert weights("run") != weights("full")
    assert rows("run")[-1]["step"] == 4


def test_init_holds_its_weights_while_new_critics_warm_up(trained, prepared):
    train(prepared, "run", 2, "--init", trained / "model", settings=["stylegan.critic_warmup=2"])
    before, after = load_file(trained / "model/model.safetensors"), load_file("run/model/model.safetensors")
    assert all(after[name].equal(before[name]) for name in before if name.startswith(("stylegan.syn", "encoder")))
    assert BCGAN.from_pretrained("run/model").about["stylegan"]["steps"] == PRESETS["tiny"].stylegan.steps + 2


def test_a_run_refuses_what_would_change_it(trained, prepared, catalogue):
    train(prepared, "run", 3)
    kept = weights("run")
    main(["prepare", str(catalogue), "-o", "other", "--seed", "1"])
    shutil.copytree("run/model", "only-a-model/model")
    for arguments, cause in [
        (flags(prepared, "run", 3, settings=["matcher.batch=6"]), "matcher.batch was 32, now 6"),
        (flags(prepared, "run", 3, "--seed", 1), "seed was 0"),
        (flags("other", "run", 3), "data was"),
        (flags(prepared, "run", 2), "not lowered"),
        (flags(prepared, "only-a-model", 2), "no checkpoint"),
        (flags(prepared, "new", 2, settings=["matcher.bach=6"]), "matcher.batch"),
        (flags(prepared, "new", 2, "--stylegan", trained, "--direction", "lower-to-upper"), "draws lower garments"),
        ([], "--data is missing"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            main(["train", *arguments])
    assert weights("run") == kept


@pytest.mark.parametrize("fault", ["not finite", "No space"])
def test_a_failure_leaves_the_last_good_checkpoint(prepared, trained, monkeypatch, fault):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    train(prepared, "run", 3, "--stylegan", trained)
    kept = weights("run"), Path("run/checkpoints/matcher.pt").read_bytes()
    if fault == "not finite":
        monkeypatch.setattr(losses, "generator_loss", lambda logits: logits.mean() * torch.nan)
    else:
        monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(SystemExit, match=fault):
        train(prepared, "run", 5, "--stylegan", trained)
    assert (weights("run"), Path("run/checkpoints/matcher.pt").read_bytes()) == kept


def test_eq6_weighs_its_terms(trained, prepared):
    outfits = Outfits(load_from_disk(prepared), "upper-to-lower", 32)
    terms = []
    for diversity, compatibility in ((1.0, 1.0), (2.0, 3.0)):
        torch.manual_seed(0)
        recipe = replace(
            PRESETS["tiny"].matcher, critic_warmup=0, diversity_weight=diversity, compatibility_weight=compatibility
        )
        stage = MatcherStage(BCGAN.from_pretrained(trained / "model"), outfits, recipe, dict)
        *_, update = stage.updates(stage.draw(0))
        terms.append(update.losses)
    ratios = {name: (terms[1][name] / terms[0][name]).item() for name in terms[0]}
    assert ratios == pytest.approx({"adversarial": 1, "diversity": 2, "compatibility": 3, "variety": 1})


def test_init_widens_a_stylegan_that_first_draws_as_before_and_then_uses_its_new_channels(prepared, trained):
    old, wider = BCGAN.from_pretrained(trained / "model"), ["model.stylegan.widths=[32,30,28]"]
    new = widened(old.stylegan, replace(old.config.stylegan, widths=(32, 30, 28)))
    noise = old.draw_noise(range(4))
    torch.testing.assert_close(new(*noise), old.stylegan(*noise), atol=1e-4, rtol=0)
    train(prepared, "run", 3, "--init", trained / "model", settings=wider)
    assert BCGAN.from_pretrained("run/model").stylegan.synthesis.convs[2].weight[:20, 20:].any()
    for widths, flag in (("[32,20,20]", "--init"), ("[40,24,20]", "--init"), ("[32,30,28]", "--stylegan")):
        with pytest.raises(SystemExit, match=f"fixed by {flag}"):
            train(prepared, "other", 1, flag, trained / "model", settings=[f"model.stylegan.widths={widths}"])
