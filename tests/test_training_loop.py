"""What the loop promises every stage: precisions, devices, compiling, trackers and kills."""

import copy
import json
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
import test_editor_training as editing
import test_training as matching
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch._dynamo.utils import counters
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from cls_gan import ClsGAN
from gan_kit.training.loop import Trainer
from gan_kit.training.replay import kind_of
from gan_kit.training.stage import moved


@pytest.fixture
def half_precision(monkeypatch):
    """Accelerate keeps fp16 for GPUs, so its autocast and its scaler are set up for the CPU here."""

    def with_scaler(self, *args, start=Accelerator.__init__, **options):
        start(self, *args, **options)
        self.scaler = torch.amp.GradScaler("cpu", init_scale=2.0**20, backoff_factor=2.0**-6)

    monkeypatch.setattr(Accelerator, "__init__", with_scaler)
    monkeypatch.setattr(Accelerator, "autocast", lambda _: torch.autocast("cpu", torch.float16))


EVERY_METHOD = [
    pytest.param(matching, "prepared", [], id="anchored"),
    pytest.param(matching, "prepared", matching.PLAIN + matching.PAPER_FLOW, id="adversarial"),
    pytest.param(editing, "labelled", [], id="windows"),
    pytest.param(editing, "labelled", editing.PAPER, id="paper"),
    pytest.param(editing, "domains", editing.STYLES, id="styles"),
]
TOKENS = ["recipe.windows.transformer=test_vit", "recipe.windows.transformer_size=32"]
WITH_EXTRA_PARTS = [
    pytest.param(matching, "prepared", ["stylegan.transformer=test_vit", "stylegan.transformer_size=32"], id="outfits"),
    pytest.param(editing, "labelled", [*TOKENS, "recipe.windows.reading_weight=0.3"], id="faces"),
    pytest.param(editing, "domains", [*editing.STYLES, "recipe.styles.patch_weight=1"], id="art"),
]


@pytest.mark.parametrize(("package", "data", "settings"), EVERY_METHOD)
def test_fp16_survives_an_overflow_and_resumes_with_its_scale(half_precision, request, package, data, settings):
    data = request.getfixturevalue(data)
    package.train(data, "straight", 4, "--precision", "no", settings=settings)
    package.train(data, "pieces", 3, "--precision", "no", settings=settings)
    earlier = package.weights("pieces")
    package.train(data, "pieces", 4, "--precision", "no", settings=settings)
    assert earlier != package.weights("pieces") == package.weights("straight")
    assert all(1 <= torch.load(path)["scaler"]["scale"] < 2**20 for path in Path("pieces/checkpoints").iterdir())


class Recording(TorchDispatchMode):
    """Each operation with its plain arguments, which a CUDA graph would fix for good."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        leaves = tree_leaves([args, kwargs, result])
        assert all(leaf.is_meta for leaf in leaves if isinstance(leaf, torch.Tensor)), operation
        self.operations.append((operation, repr([getattr(leaf, "shape", leaf) for leaf in leaves])))
        return result


@pytest.mark.parametrize(("package", "data", "settings"), [*EVERY_METHOD, *WITH_EXTRA_PARTS])
def test_steps_of_one_kind_are_the_same_work_and_leave_the_host_out(monkeypatch, request, package, data, settings):
    """The meta device stands in for a GPU: it has no values to read."""
    phases = set()

    def train_and_try(trainer, stage, train=Trainer.train):
        finished = train(trainer, stage)
        shared = [getattr(stage, name, None) for name in ("photos", "outfits", "sampler")]
        elsewhere = copy.deepcopy(stage, {id(part): part for part in shared}).to("meta")
        batches, recordings = [stage.draw(step) for step in (1008, 1024, 1040)], []
        for batch in batches:
            on_device = moved(batch, "meta")
            with Recording() if batch is not batches[0] else nullcontext() as recording:  # the first rehearses
                phases.update(update.phase for update in elsewhere.updates(on_device))
            recordings.append(recording)
        assert kind_of(batches[1]) == kind_of(batches[2]) and recordings[1].operations == recordings[2].operations
        return finished

    monkeypatch.setattr(Trainer, "train", train_and_try)
    package.train(request.getfixturevalue(data), "run", 1, settings=settings)
    assert ("critic" in phases or data == "domains") and phases & {"generator", "encoder"}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("package", "data", "settings"), EVERY_METHOD)
def test_replayed_steps_learn_as_plain_ones(monkeypatch, request, package, data, settings):
    """Also across a stop. A GPU sums in no fixed order, so the losses are near and not equal."""
    data, losses = request.getfixturevalue(data), []
    for run in ("replayed", "plain"):
        for steps in (6, 12):
            package.train(data, run, steps, "--precision", "no", settings=settings)
        losses.append(matching.rows(run))
        monkeypatch.setattr("gan_kit.training.replay.REHEARSALS", 100)
    for replayed, plain in zip(*losses, strict=True):
        assert replayed == pytest.approx(plain, rel=0.05, abs=0.02)


@pytest.mark.parametrize(("package", "data", "settings"), EVERY_METHOD[:4:2])
def test_a_compiled_run_ends_as_a_plain_one(monkeypatch, request, package, data, settings):
    data = request.getfixturevalue(data)
    package.train(data, "plain", 4, "--precision", "no", settings=settings)
    AcceleratorState._reset_state(True)
    monkeypatch.setenv("ACCELERATE_DYNAMO_BACKEND", "eager")  # it traces as any backend does, and needs no compiler
    counters.clear()
    package.train(data, "compiled", 4, "--precision", "no", settings=settings)
    assert counters["stats"]["unique_graphs"] >= 3 and not counters["graph_break"]
    assert package.weights("compiled") == package.weights("plain")


def test_a_tracker_gets_every_stage_at_rising_steps(prepared):
    matching.train(prepared, "run", 4, "--tracker", "tensorboard")
    events, last = EventAccumulator("run/makeover").Reload(), matching.rows("run")[-1]
    assert [event.step for event in events.Scalars("stylegan/synthesis/variety")] == [4]
    (event,) = events.Scalars("matcher/encoder/spread")
    assert (event.step, event.value) == (8, pytest.approx(last["encoder/spread"], abs=1e-4))


def test_a_tracker_that_is_not_installed_is_refused(prepared):
    with pytest.raises(SystemExit, match=r"wandb is unknown or not installed.*tensorboard"):
        matching.train(prepared, "run", 4, "--tracker", "wandb")


def test_a_killed_editor_run_ends_as_a_straight_one(labelled):
    always_saving = "import gan_kit.training.loop as l, cls_gan.cli as c; l.CHECKPOINT_SECONDS = 0; c.main()"
    process = subprocess.Popen([sys.executable, "-c", always_saving, "train", *editing.flags(labelled, "run", 20)])
    while process.poll() is None and not Path("run/samples/clsgan-0000003.jpg").exists():
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert ClsGAN.from_pretrained("run/model").about["steps"] < 20
    editing.train(labelled, "run", 20)
    editing.train(labelled, "straight", 20)
    assert editing.weights("run") == editing.weights("straight")


def test_a_run_of_format_1_goes_on(prepared):
    """Its checkpoint had no grain critic, and its settings none for one."""
    matching.train(prepared, "run", 4)
    checkpoint, settings = torch.load("run/checkpoints/stylegan.pt"), json.loads(Path("run/run.json").read_text())
    del checkpoint["optimizers"]["grain"], settings["stylegan.grain_weight"], settings["stylegan.zoom"]
    earlier = {name: tensor for name, tensor in checkpoint["stage"].items() if not name.startswith("grain.")}
    torch.save(checkpoint | {"stage": earlier, "format_version": 1}, "run/checkpoints/stylegan.pt")
    Path("run/run.json").write_text(json.dumps(settings | {"format_version": 1}))
    matching.train(prepared, "run", 4)
    opened = torch.load("run/checkpoints/stylegan.pt")
    assert opened["format_version"] == 2 and all(opened["stage"][name].equal(earlier[name]) for name in earlier)
    assert opened["optimizers"]["critic"][0]["state"][0]["step"] == 2
    matching.train(prepared, "run", 5)
    assert "grain/adversarial" in [row for row in matching.rows("run") if row["stage"] == "stylegan"][-1]
