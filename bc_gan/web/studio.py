"""What the outfit app does, with no Gradio in it: thin layers over the Python calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from bc_gan.directions import sides
from bc_gan.framing import read_garment
from bc_gan.model import BCGAN, Match
from gan_kit.images import ImageLike, contact_sheet
from gan_kit.web import by_name, marked

SIDE_NAMES = {"upper": "top", "lower": "bottom"}
MIX_STEPS = 11
MAX_CATALOGUE = 500


@dataclass
class Batch:
    """One visitor's latest request."""

    garment: Image.Image
    side: str
    matches: list[Match] = field(default_factory=list)


class Studio:
    def __init__(self, models: Sequence[BCGAN]) -> None:
        self.models = {sides(model.config.direction)[0]: model for model in models}

    def look_at(self, photo: str | None, kind: str) -> Batch:
        """Frame a photo. `kind` is "top", "bottom" or anything else to tell by its outline."""
        if not photo:
            raise ValueError("add a photo of a top or a bottom first, or pick an example")
        model = next(iter(self.models.values()))
        with by_name(photo):
            garment = read_garment(photo, model.config.stylegan.size)
        side = {name: side for side, name in SIDE_NAMES.items()}.get(kind) or model.side(garment)
        if side not in self.models:
            raise ValueError(f"this app has no model for a {SIDE_NAMES[side]}; if that is not one, say what it is")
        return Batch(garment, side)

    def match(
        self, batch: Batch, n: int, seed: int | None, category: str | None, color: str | None, like: ImageLike | None
    ) -> Batch:
        with by_name(like):
            matches = self.models[batch.side].generate(
                batch.garment, n, seed, category=category, color=color, like=like
            )
        return Batch(batch.garment, batch.side, matches)

    def mix(self, batch: Batch, index: int, ratio: float) -> Image.Image:
        """Eq. 9 for one match."""
        strip = self.models[batch.side].interpolate(batch.garment, batch.matches[index].seed, MIX_STEPS)
        return strip[round(ratio * (MIX_STEPS - 1))]

    def catalogue(self, batch: Batch, files: Sequence[str] | None) -> tuple[list[tuple[str, Image.Image]], list[str]]:
        """The uploaded photos, framed and named, and what was wrong with the others."""
        if not files:
            raise ValueError("add some photos of your catalogue first")
        if len(files) > MAX_CATALOGUE:
            raise ValueError(f"the app takes {MAX_CATALOGUE} photos at a time; `bc-gan rank` takes any number")
        framed, problems = [], []
        for file in files:
            try:
                with by_name(file):
                    framed.append((Path(file).name, read_garment(file, batch.garment.width)))
            except ValueError as error:
                problems.append(str(error))
        return framed, problems


def outfit(batch: Batch, other: Image.Image, generated: bool = True) -> Image.Image:
    """The top above the bottom."""
    rows = [[batch.garment], [other.resize(batch.garment.size)]]
    picture = contact_sheet(rows if batch.side == "upper" else rows[::-1])
    return marked(picture) if generated else picture
