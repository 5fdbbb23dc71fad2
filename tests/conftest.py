import os
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"  # no test may need a download
CACHE = tempfile.TemporaryDirectory()
os.environ["HF_ASSETS_CACHE"] = CACHE.name

import pytest
import torch
from accelerate.state import AcceleratorState
from hypothesis import settings
from synthetic import write_catalogue, write_labelled, write_styles

from bc_gan.cli import main
from cls_gan.cli import main as cls_gan

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder, random state and accelerator."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    AcceleratorState._reset_state(True)  # else a process keeps its first precision
    yield
    AcceleratorState._reset_state(True)


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    return write_catalogue(tmp_path_factory.mktemp("catalogue"))


@pytest.fixture(scope="session")
def prepared(catalogue, tmp_path_factory):
    out = tmp_path_factory.mktemp("prepared") / "set"
    main(["prepare", str(catalogue), "-o", str(out)])
    return out


@pytest.fixture(scope="session")
def trained(prepared, tmp_path_factory):
    """A whole run of the tiny preset."""
    out = tmp_path_factory.mktemp("trained")
    main(["train", "--data", str(prepared), "--out", str(out), "--preset", "tiny"])
    return out


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A prepared set of drawn faces."""
    folder = write_labelled(tmp_path_factory.mktemp("labelled"))
    cls_gan(["prepare", str(folder), "-o", str(folder / "set"), "--size", "32", "--subject", "faces"])
    return folder / "set"


@pytest.fixture(scope="session")
def domains(tmp_path_factory):
    """A prepared set of plain "photos", and of two styles: red stripes across, and blue ones down."""
    folder = write_styles(tmp_path_factory.mktemp("domains"))
    cls_gan(["prepare", str(folder), "-o", str(out := tmp_path_factory.mktemp("styles") / "set"), "--size", "32"])
    return out


@pytest.fixture(scope="session")
def editor(labelled, tmp_path_factory):
    """The folder of a tiny ClsGAN that has learned them."""
    out = tmp_path_factory.mktemp("editor")
    schedule = ["batch=8", "rate=0.02", "critic_warmup=30", "decay_from=150", "decay_until=320"]
    bold = ["windows.stripe_weight=0", "windows.keep_weight=0.5", "windows.outside_weight=30"]  # for blocks of colour
    sets = [word for setting in schedule + bold for word in ("--set", f"recipe.{setting}")]
    run = ["--steps", "300", "--seed", "1"]  # from about one seed in five, the untrained critic never teaches the hat
    cls_gan(["train", "--data", str(labelled), "--out", str(out), "--preset", "tiny", *run, *sets])
    return out / "model"
