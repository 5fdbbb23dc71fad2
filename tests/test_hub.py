import json
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard, PyTorchModelHubMixin
from safetensors.torch import load_file, save_file

from bc_gan import BCGAN, StyleGAN
from bc_gan.training.presets import PRESETS


@pytest.fixture
def model():
    model = BCGAN(PRESETS["tiny"].model).eval()
    model.save_pretrained("saved")
    return model


def edit_config(**changes):
    path = Path("saved/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_save_and_load_keep_config_weights_and_facts(model, capsys):
    model.about = {"note": "first\n```\n# <b>"}
    model.save_pretrained("saved")
    loaded = BCGAN.from_pretrained("saved")
    assert isinstance(loaded, PyTorchModelHubMixin) and not loaded.training
    assert (loaded.config, loaded.about) == (model.config, model.about)
    assert all(loaded.state_dict()[name].equal(tensor) for name, tensor in model.state_dict().items())
    assert sorted(path.name for path in Path("saved").iterdir()) == ["README.md", "config.json", "model.safetensors"]
    assert Path("saved/model.safetensors").stat().st_mode == Path("saved/config.json").stat().st_mode
    assert '    note: "first\\n```\\n# <b>"' in ModelCard.load("saved/README.md").text  # refreshed, and inert
    assert capsys.readouterr().out == ""


def test_rounded_weights_are_stored_in_half_precision(model):
    model.round_to_half().save_pretrained("saved")
    assert {tensor.dtype for tensor in load_file("saved/model.safetensors").values()} == {torch.float16}


def test_a_compiled_child_saves_under_its_plain_names(model):
    model.encoder = torch.compile(model.encoder, backend="eager")
    model.save_pretrained("saved")
    assert BCGAN.from_pretrained("saved").encoder.hidden.weight.equal(model.encoder.hidden.weight)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: edit_config(format_version=2), "upgrade"),
        (lambda: edit_config(config={"colour": 1}), "colour"),
        (lambda: edit_config(config={"width": "wide"}), "width"),
        (lambda: edit_config(config={}), "do not fit"),
        (lambda: Path("saved/config.json").write_text("{"), "not valid JSON"),
        (lambda: Path("saved/config.json").write_text("[]"), "not a Makeover"),
        (lambda: Path("saved/config.json").unlink(), "no config.json"),
        (lambda: StyleGAN(PRESETS["tiny"].model.stylegan).save_pretrained("saved"), "holds a stylegan"),
        (lambda: save_file({"other": torch.zeros(1)}, "saved/model.safetensors"), "do not fit"),
        (
            lambda: Path("saved/model.safetensors").write_bytes(Path("saved/model.safetensors").read_bytes()[:-9]),
            "truncated",
        ),
        (lambda: Path("saved/model.safetensors").rename("saved/pytorch_model.bin"), "no model.safetensors"),
    ],
)
def test_a_wrong_folder_is_refused(model, damage, cause):
    damage()
    with pytest.raises((ValueError, OSError), match=cause):
        BCGAN.from_pretrained("saved")


def test_a_folder_wins_over_a_bundled_name_only_with_a_config(model):
    Path("upper-to-lower").mkdir()
    assert BCGAN.from_pretrained("upper-to-lower").config.stylegan.size == 128
    shutil.copytree("saved", "upper-to-lower", dirs_exist_ok=True)
    assert BCGAN.from_pretrained("upper-to-lower").config == model.config


@pytest.mark.parametrize("name", ["uper-to-lower", "nobody/nothing"])
def test_an_unknown_name_lists_the_bundled_ones(name):
    with pytest.raises(OSError, match="lower-to-upper, upper-to-lower"):
        BCGAN.from_pretrained(name)
