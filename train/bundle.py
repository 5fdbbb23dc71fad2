"""python train/bundle.py RUN/model: make a model trained on MANGO's pairs the bundled one, in this checkout.

It also redraws that side's example garments, and the picture to which the tests hold the model.
"""

import sys
from pathlib import Path

from bc_gan.directions import sides
from bc_gan.model import BCGAN
from gan_kit.images import save_generated
from gan_kit.tensors import to_images

ROOT = Path(__file__).parents[1]
EXAMPLE_SEEDS = {"upper": (32, 29, 35, 47), "lower": (10, 2, 13, 16)}
TERMS = (
    "For non-commercial research only. Trained on product photos and stylists' pairs by MANGO and UPC "
    "(Datathon 2023), which state no licence: womenswear in mostly neutral colours, from 2019 and 2023."
)

if __name__ == "__main__":
    model = BCGAN.from_pretrained(sys.argv[1])
    direction = model.config.direction
    model.about["terms"] = TERMS
    model.save_pretrained(ROOT / "bc_gan/pretrained" / direction)
    made = sides(direction)[1]
    examples = to_images(model.stylegan(*model.draw_noise(EXAMPLE_SEEDS[made])))
    for number, example in enumerate(examples, 1):
        save_generated(example, ROOT / f"bc_gan/examples/{made}-{number}.png")
    (match,) = model.generate(ROOT / "tests/stored/given.png", n=1, seed=0)
    save_generated(match.image, ROOT / f"tests/stored/{direction}.png")
