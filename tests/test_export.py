import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from synthetic import face, garment
from test_editor_training import PAPER

from bc_gan import BCGAN
from bc_gan.cli import main as bc_gan
from bc_gan.framing import read_garment
from cls_gan import ClsGAN
from cls_gan.attributes import Attributes
from cls_gan.cli import main as cls_gan
from cls_gan.training.presets import preset_for
from gan_kit.settings import override
from gan_kit.tensors import to_images, to_tensor

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15), reason="ONNX Runtime has no build for Python 3.15 yet")


def run(path, **inputs):
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    pictures, other = session.run(None, {name: value.contiguous().numpy() for name, value in inputs.items()})
    return np.array(to_images(torch.from_numpy(pictures)), int), other, session.get_modelmeta().custom_metadata_map


def test_the_exported_matcher_gives_what_generate_gives(trained):
    Path("model.onnx").write_text("earlier")
    bc_gan(["export", "--model", str(trained / "model"), "-o", "model.onnx"])
    model, top = BCGAN.from_pretrained(trained / "model"), garment("upper", "red")
    matches = model.generate(top, n=5, seed=0)
    z, noise = model.draw_noise([match.seed for match in matches])
    pictures, scores, facts = run("model-2.onnx", garment=to_tensor([read_garment(top, 32)]), z=z, noise=noise)
    assert np.abs(pictures - np.array([match.image for match in matches])).mean() < 1
    assert scores.tolist() == pytest.approx([match.score for match in matches], abs=2)
    assert json.loads(facts["direction"]) == "upper-to-lower" and Path("model.onnx").read_text() == "earlier"
    assert str(Path(__file__).parents[1]).encode() not in Path("model-2.onnx").read_bytes()


@pytest.mark.parametrize("kind", ["faces", "scenes", "paper"])
def test_the_exported_editor_gives_what_edit_gives(editor, kind):
    model = ClsGAN.from_pretrained(editor)
    if kind != "faces":
        preset = preset_for("tiny", "scenes", Attributes(("a", "b", "c"), domains=True), 10)
        model = ClsGAN(replace(override(preset, PAPER * (kind == "paper")).model, gain=1.5)).eval()
        torch.nn.init.normal_(model.generator.output.weight, std=0.3 if kind == "scenes" else 0.03)
    model.save_pretrained("mine")
    cls_gan(["export", "--model", "mine"])
    crop, name = face([]).resize((32, 32)), model.attributes[0]
    wishes = model.config.attributes.wishes({name: 1})[None]
    pictures, estimates, facts = run("out/mine.onnx", crops=to_tensor([crop]), wishes=wishes)
    assert np.abs(pictures - np.asarray(model.edit(crop, {name: 1}, aligned=True))).mean() < 1
    assert np.abs(pictures - np.asarray(crop)).mean() > 2
    assert estimates[0].tolist() == pytest.approx(list(model.predict(crop, aligned=True).values()), abs=0.02)
    assert tuple(json.loads(facts["attributes"])) == model.attributes
