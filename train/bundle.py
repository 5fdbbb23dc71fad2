"""python train/bundle.py RUN/model --command TEXT --compute TEXT: make a model the bundled one of its kind.

The terms that it records are those of the data in model_card.md. It also redraws the picture to which the tests hold
the model and, for outfits, that side's example garments.
"""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tyro.conf import Positional

from bc_gan.directions import sides
from bc_gan.evaluation.methods import BASELINES
from bc_gan.model import BCGAN
from cls_gan.model import ClsGAN
from gan_kit import devices
from gan_kit.command_line import run_command
from gan_kit.hub import read_config
from gan_kit.images import save_generated
from gan_kit.tensors import to_images

ROOT = Path(__file__).parents[1]
EXAMPLE_SEEDS = {"upper": (32, 29, 35, 47), "lower": (10, 2, 13, 16)}
STORED_EDITS = {"Black_Hair": "celeba", "summer": "seasons", "monet": "paintings"}
LEFT_OUT = re.compile(rf"^(f2bt|mix_)|_at_|_({'|'.join(BASELINES)})$")  # of a card: baselines, contests and curves
RESEARCH = "For non-commercial research only. "
OUTFIT_TERMS = RESEARCH + (
    "Trained on product photos and stylists' pairs by MANGO and UPC "
    "(Datathon 2023), which state no licence: womenswear in mostly neutral colours, from 2019 and 2023."
)
BACKBONE = " It holds the first layers of torchvision's ResNet-18, which was trained on ImageNet."
FACE_TERMS = RESEARCH + (
    "Trained on CelebA (Liu et al., ICCV 2015; MMLAB, CUHK), whose terms cover derived data too: photos of "
    "celebrities, most of them young and light-skinned."
)
SCENE_TERMS = RESEARCH + "Trained on the Flickr and WikiArt pictures of Zhu et al. (ICCV 2017), which state no licence."


@dataclass(frozen=True)
class Bundle:
    model: Positional[Path]
    command: str
    """What trained it, for its card."""
    compute: str
    """On what, and for how long."""
    gain: float | None = None
    """ClsGAN's gain, as chosen on the validation part."""
    figures: Path | None = None
    """What `evaluate --json` printed for this model, for its card."""

    @patch.object(devices, "has_bf16", lambda _: False)  # the tests' pictures are the float32 reference
    def run(self) -> None:
        if read_config(ClsGAN.locate(self.model))["kind"] == ClsGAN.kind:
            self.editor(ClsGAN.from_pretrained(self.model))
        else:
            self.matcher(BCGAN.from_pretrained(self.model))

    def facts(self) -> dict[str, Any]:
        making = {"command": self.command, "compute": self.compute}
        if not self.figures:
            return making
        result = json.loads(self.figures.read_bytes())
        figures = {name: round(result[name], 3) for name in result["intervals"] if not LEFT_OUT.search(name)}
        return making | {"figures": figures, "protocol": {k: v for k, v in result["protocol"].items() if k != "counts"}}

    def matcher(self, model: BCGAN) -> None:
        direction = model.config.direction
        model.about |= {"terms": OUTFIT_TERMS, **self.facts()}
        model.save_pretrained(ROOT / "bc_gan/pretrained" / direction)
        made = sides(direction)[1]
        examples = to_images(model.stylegan(*model.draw_noise(EXAMPLE_SEEDS[made])))
        for number, example in enumerate(examples, 1):
            save_generated(example, ROOT / f"bc_gan/examples/{made}-{number}.png")
        (match,) = model.generate(ROOT / "tests/stored/given.png", n=1, seed=0)
        save_generated(match.image, ROOT / f"tests/stored/{direction}.png")

    def editor(self, model: ClsGAN) -> None:
        if not (found := STORED_EDITS.keys() & set(model.attributes)):
            raise ValueError(f"a bundled model has one of the attributes {', '.join(STORED_EDITS)}")
        name = STORED_EDITS[attribute := found.pop()]
        model.config = replace(model.config, gain=self.gain or model.config.gain)
        model.about |= {"terms": (FACE_TERMS if name == "celeba" else SCENE_TERMS) + BACKBONE, **self.facts()}
        model.save_pretrained(ROOT / "cls_gan/pretrained" / name)
        edited = model.edit(ROOT / "tests/stored/face.png", {attribute: 1}, aligned=True)
        save_generated(edited, ROOT / f"tests/stored/{name}.png")


if __name__ == "__main__":
    run_command(Bundle)
