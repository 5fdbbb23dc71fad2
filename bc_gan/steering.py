"""Choosing seeds. Steering only picks among seeds, so a match's seed alone always brings it back."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from bc_gan.colours import COLOURS, SYNONYMS
from gan_kit.arguments import name_index, whole_number

SURE = 0.8  # a wish is met when the guide gives it this probability
DOUBTFUL = 0.47  # the shortfall at a probability of one half
LIKENESS_WEIGHT = 0.1
DUPLICATE_DISTANCE = 1.5  # between looks; two random garments lie about 8 apart
VARIED_DISTANCE = 5.0  # takes its place where no wish narrows the choice
DUPLICATE_MEMORY = 64  # how many earlier picks a candidate is compared with
FIRST_SEED_SHARE = 0.02  # the asked seed leads if it is among this share of the best
# These seeds skip the encoder. Steering falls back on them for what it never puts beside the given garment.
FREE_SEEDS = range(2**40, 2**40 + 2**32)


class RareWishWarning(UserWarning):
    """The model seldom draws what was asked for."""


@dataclass(frozen=True)
class Wish:
    """What `generate` was asked for: indices into the colours and categories, and a liked garment's look."""

    colour: int | None = None
    category: int | None = None
    look: Tensor | None = None

    @property
    def empty(self) -> bool:
        return self.colour is None and self.category is None and self.look is None

    @property
    def apart(self) -> float:
        """How far the looks of a batch should lie from each other."""
        return VARIED_DISTANCE if self.empty else DUPLICATE_DISTANCE

    def shortfall(self, colours: Tensor, categories: Tensor) -> Tensor:
        """How far each candidate is from surely having the colour and the category: 0 if it has."""
        total = colours.new_zeros(len(colours))
        for logits, index in ((colours, self.colour), (categories, self.category)):
            if index is not None:
                total += (SURE / logits.softmax(1)[:, index].clamp_min(1e-9)).log().relu()
        return total

    def order(self, looks: Tensor, shortfall: Tensor) -> list[int]:
        """The candidates, those that fit best first, and equally good ones as they came."""
        cost = shortfall if self.look is None else shortfall + LIKENESS_WEIGHT * (looks - self.look).norm(dim=1)
        order = cost.argsort(stable=True).tolist()
        if order.index(0) <= FIRST_SEED_SHARE * len(order):
            order.insert(0, order.pop(order.index(0)))
        return order


def distinct_first(order: Sequence[int], looks: Tensor, shortfall: Tensor, apart: float) -> list[int]:
    """`order`, with near-duplicates of earlier candidates moved behind all others that probably meet the wish."""
    points = looks.cpu().numpy()
    kept: list[int] = []
    duplicates: list[int] = []
    for index in order:
        distances = ((points[kept[-DUPLICATE_MEMORY:]] - points[index]) ** 2).sum(1)
        (duplicates if (distances < apart**2).any() else kept).append(index)
    doubtful = (shortfall > DOUBTFUL).tolist()
    return sorted(kept + duplicates, key=doubtful.__getitem__)


def seed_chain(seed: int | None, count: int) -> list[int]:
    """`seed` itself, then seeds hashed from it, so that the batches of 0 and 1 have nothing in common."""
    first = secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)
    stream = hashlib.shake_128(str(first).encode()).digest(4 * (count - 1))
    return [first] + [int.from_bytes(stream[i : i + 4]) for i in range(0, len(stream), 4)]


def colour_index(name: str | None) -> int | None:
    return None if name is None else name_index("color", name, COLOURS, SYNONYMS)


def category_index(name: str | None, categories: Sequence[str]) -> int | None:
    if name is not None and not categories:
        raise ValueError("this model knows no categories: its catalogue had no category column with enough garments")
    return None if name is None else name_index("category", name, categories, {})
