"""Whether steering gives what was asked for, by checks that share nothing with the guide that steers."""

import warnings

import numpy as np
import torch
import torch.nn.functional as F
from matplotlib.colors import XKCD_COLORS, to_rgb
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from bc_gan.colours import COLOURS, SYNONYMS
from bc_gan.evaluation.exam import Exam
from bc_gan.evaluation.judge import Judge
from bc_gan.model import BCGAN
from bc_gan.steering import RareWishWarning
from gan_kit.arguments import name_key
from gan_kit.feature_cache import pooled_features
from gan_kit.images import contact_sheet
from gan_kit.metrics import Figure, mean_of

BATCH, SAMPLES_PER_BATCH = 8, 250  # each wish gets one batch for so many of `--limit`
RIDGE = 0.3
TO_XYZ = torch.tensor([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])  # white is 1


def wish_figures(model: BCGAN, exam: Exam, judge: Judge) -> tuple[dict[str, Figure], Image.Image]:
    """For each category and colour, the share of the matches that have it; and a sheet with a batch of each."""
    given = exam.held_out.given.pixels[exam.inputs[: max(2, exam.limit // SAMPLES_PER_BATCH)].numpy()]
    kinds, rows, figures = [name_key(name) for name in exam.training.made.categories], [], {}
    known = pooled_features(judge.network, exam.training.made.pixels)
    for wish, names in (("category", model.config.categories), ("color", COLOURS)):
        hits = {}
        for name in tqdm([n for n in names if wish == "color" or name_key(n) in kinds], wish, disable=None):
            with warnings.catch_warnings(action="ignore", category=RareWishWarning):
                batches = [model.generate(x, BATCH, exam.seed + i, **{wish: name}) for i, x in enumerate(given)]
            rows.append([Image.fromarray(given[0]), *(match.image for match in batches[0])])
            made = np.array([match.image for batch in batches for match in batch])
            if wish == "color":
                right = [surveyed_colour(picture) == name for picture in made]
            else:
                right = [kind == name_key(name) for kind in _kinds(pooled_features(judge.network, made), known, kinds)]
            hits[f"steered_{wish}_{name}"] = torch.tensor(right).float().view(-1, BATCH).mean(1)
        if hits:
            figures[f"steered_{wish}"] = mean_of(torch.stack(list(hits.values())).mean(0))
        figures |= {name: mean_of(shares) for name, shares in hits.items()}
    return figures, contact_sheet(rows)


def _kinds(features: Tensor, known: Tensor, kinds: list[str]) -> list[str]:
    """A ridge regression from the features of the real garments to their categories."""
    names = sorted(set(kinds) - {""})
    known = known[[bool(kind) for kind in kinds]]
    labels = F.one_hot(torch.tensor([names.index(kind) for kind in kinds if kind])).float()
    inputs, asked = (F.normalize(x - known.mean(0)) for x in (known, features))
    weights = torch.linalg.solve(inputs.T @ inputs + RIDGE * torch.eye(inputs.shape[1]), inputs.T @ labels)
    return [names[index] for index in (asked @ weights + labels.mean(0)).argmax(1).tolist()]


def surveyed_colour(picture: np.ndarray) -> str:
    """The name of the swatch in xkcd's colour survey that is nearest to the garment's median colour, in CIELAB."""
    inside = picture[picture.min(2) < 250]
    colour = torch.tensor(np.median(inside, 0) / 255 if len(inside) else [1.0, 1.0, 1.0]).float()
    return SWATCH_NAMES[int((SWATCHES - _lab(colour)).norm(dim=1).argmin())]


def _lab(colours: Tensor) -> Tensor:
    xyz = torch.where(colours > 0.04045, ((colours + 0.055) / 1.055) ** 2.4, colours / 12.92) @ TO_XYZ.T
    x, y, z = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116).unbind(-1)
    return torch.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def _swatches() -> tuple[list[str], Tensor]:
    """Those whose name ends in one of ours, such as `dark olive green`. Any with `navy` in it is navy."""
    named = []
    for title, value in XKCD_COLORS.items():
        words = title.removeprefix("xkcd:").split()
        if (name := "navy" if "navy" in words else SYNONYMS.get(words[-1], words[-1])) in COLOURS:
            named.append((name, to_rgb(value)))
    return [name for name, _ in named], _lab(torch.tensor([value for _, value in named]))


SWATCH_NAMES, SWATCHES = _swatches()
