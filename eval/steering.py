"""python eval/steering.py [--model MODEL]: how often `category` and `color` give what was asked for.

The check is SigLIP's zero-shot choice among all the names; it has no part in Makeover's training or steering.
It needs `pip install transformers sentencepiece`.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import torch
from transformers import AutoModel, AutoProcessor

from bc_gan.colours import COLOURS
from bc_gan.directions import sides
from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from bc_gan.steering import RareWishWarning
from gan_kit.command_line import run_command
from gan_kit.files import unused
from gan_kit.images import contact_sheet, save_generated

CHECKER = "google/siglip-base-patch16-224"
PROMPTS = {"category": "a product photo of a women's {}.", "color": "a product photo of {} clothing."}


@dataclass(frozen=True)
class Steering:
    model: str = "upper-to-lower"
    n: int = 4
    """Matches for each wish and each of the four example garments."""
    sheet: Path = Path("out/steering.png")

    @torch.inference_mode()
    def run(self) -> None:
        model, rows = BCGAN.from_pretrained(self.model), []
        checker, processor = (
            AutoModel.from_pretrained(CHECKER, use_kernels=False),
            AutoProcessor.from_pretrained(CHECKER),
        )
        given = example_paths(sides(model.config.direction)[0])
        warnings.simplefilter("ignore", RareWishWarning)
        for wish, names in (("category", model.config.categories), ("color", COLOURS)):
            for name in names:
                batches = (model.generate(path, self.n, seed, **{wish: name}) for seed, path in enumerate(given))
                rows.append([match.image for batch in batches for match in batch])
            if names:
                prompts = [PROMPTS[wish].format(name.lower()) for name in names]
                pictures = [picture for row in rows[-len(names) :] for picture in row]
                inputs = processor(text=prompts, images=pictures, padding="max_length", return_tensors="pt")
                chosen = checker(**inputs).logits_per_image.argmax(1).view(len(names), -1)
                shares = [float((row == index).float().mean()) for index, row in enumerate(chosen)]
                each = ", ".join(f"{name} {share:.2f}" for name, share in zip(names, shares, strict=True))
                print(f"{wish}: {mean(shares):.2f} ({each})", flush=True)
        save_generated(contact_sheet(rows), unused(self.sheet))


if __name__ == "__main__":
    run_command(Steering)
