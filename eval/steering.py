"""python eval/steering.py [--model MODEL]: how often `category` and `color` give what was asked for.

The check is SigLIP's zero-shot choice among all the names; it has no part in Makeover's training or steering.
With --data, categories are also named by a ridge regression on its features, fitted to the catalogue's own labels,
and both checks are tried on real garments. It needs `pip install transformers sentencepiece`.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from transformers import AutoModel, AutoProcessor

from bc_gan.colours import COLOURS
from bc_gan.data.outfits import Outfits
from bc_gan.data.prepare import open_outfits
from bc_gan.directions import sides
from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from bc_gan.steering import RareWishWarning
from gan_kit.arguments import name_key
from gan_kit.command_line import run_command
from gan_kit.devices import fast_precision
from gan_kit.files import unused
from gan_kit.images import contact_sheet, save_generated

CHECKER = "google/siglip-base-patch16-224"
PROMPTS = {"category": "a product photo of a women's {}.", "color": "a product photo of {} clothing."}
FITTED, TRIED, RIDGE = 60, 20, 0.1  # real garments of each category
Rows = list[list[Image.Image]]  # a row a name


class Checker:
    def __init__(self) -> None:
        self.network = AutoModel.from_pretrained(CHECKER, use_kernels=False)
        self.processor = AutoProcessor.from_pretrained(CHECKER)

    def read(self, rows: Rows, prompts: list[str]) -> tuple[list[Tensor], Tensor]:
        """The unit vectors of each row's pictures, and those of the prompts."""
        inputs = self.processor(text=prompts, images=sum(rows, []), padding="max_length", return_tensors="pt")  # noqa: RUF017
        with fast_precision(torch.device("cpu")):
            seen = self.network(**inputs)
        return list(seen.image_embeds.float().split(list(map(len, rows)))), seen.text_embeds.float()


def show(title: str, names: Sequence[str], scores: Iterable[Tensor]) -> None:
    shares = [float((row.argmax(1) == index).float().mean()) for index, row in enumerate(scores)]
    each = ", ".join(f"{name} {share:.2f}" for name, share in zip(names, shares, strict=True))
    print(f"{title}: {mean(shares):.2f} ({each})", flush=True)


@dataclass(frozen=True)
class Steering:
    model: str = "upper-to-lower"
    n: int = 4
    """Matches for each wish and each of the four example garments."""
    data: str = ""
    """The model's prepared set, or its catalogue, which is then prepared beside the sheet."""
    sheet: Path = Path("out/steering.png")

    @torch.inference_mode()
    def run(self) -> None:
        model, checker = BCGAN.from_pretrained(self.model), Checker()
        sheet: Rows = []
        given = example_paths(sides(model.config.direction)[0])
        warnings.simplefilter("ignore", RareWishWarning)
        for wish, names in (("category", model.config.categories), ("color", COLOURS)):
            if not names:
                continue
            rows = []
            for name in names:
                batches = (model.generate(path, self.n, seed, **{wish: name}) for seed, path in enumerate(given))
                rows.append([match.image for batch in batches for match in batch])
            prompts, sheet = [PROMPTS[wish].format(name.lower()) for name in names], sheet + rows
            made, texts = checker.read(rows, prompts)
            show(f"{wish}, zero-shot", names, (row @ texts.T for row in made))
            if wish == "category" and self.data:
                real = checker.read(self._real(model), prompts)[0]
                tried, fitted = [row[:TRIED] for row in real], [row[TRIED:] for row in real]
                labels = F.one_hot(torch.cat([torch.full((len(row),), i) for i, row in enumerate(fitted)])).float()
                x = (x := torch.cat(fitted)) - (centre := x.mean(0))
                weights = torch.linalg.solve(x.T @ x + RIDGE * torch.eye(x.shape[1]), x.T @ labels)
                show("category, fitted", names, ((row - centre) @ weights for row in made))
                show("real garments, zero-shot", names, (row @ texts.T for row in tried))
                show("real garments, fitted", names, ((row - centre) @ weights for row in tried))
        save_generated(contact_sheet(sheet), unused(self.sheet))

    def _real(self, model: BCGAN) -> Rows:
        splits = open_outfits(self.data, self.sheet.parent / "data")
        garments = Outfits(splits, model.config.direction, model.config.stylegan.size).made
        order, rows = torch.randperm(len(garments), generator=torch.Generator().manual_seed(0)).tolist(), []
        for name in model.config.categories:
            own = [index for index in order if name_key(garments.categories[index]) == name_key(name)]
            rows.append([Image.fromarray(pixels) for pixels in garments.pixels[own[: TRIED + FITTED]]])
        return rows


if __name__ == "__main__":
    run_command(Steering)
