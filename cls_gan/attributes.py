"""A model's attributes: their names, which rule each other out, and the difference label for a request."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, permutations
from numbers import Real

import torch
from torch import Tensor

from gan_kit.arguments import name_index, name_key

Edits = Mapping[str, float]

LOWEST, HIGHEST = -1.0, 2.0
HOME = "photo"  # among domains, the one that is no style
SYNONYMS = {
    "glasses": "Eyeglasses",
    "fringe": "Bangs",
    "blond": "Blond_Hair",
    "blonde": "Blond_Hair",
    "blonde hair": "Blond_Hair",
    "moustache": "Mustache",
    "mouth open": "Mouth_Slightly_Open",
    "open mouth": "Mouth_Slightly_Open",
    "pale": "Pale_Skin",
}
OPPOSITES = {
    "beard": "No_Beard",
    "old": "Young",
    "female": "Male",
    "mouthclosed": "Mouth_Slightly_Open",
    "closedmouth": "Mouth_Slightly_Open",
}


@dataclass(frozen=True)
class Attributes:
    names: tuple[str, ...]
    exclusive: tuple[tuple[str, ...], ...] = ()  # at most one of each group is present
    domains: bool = False  # exactly one of all the names is present

    def __post_init__(self) -> None:
        if len(self.names) < 1 + self.domains:
            raise ValueError("a model needs at least one attribute, or two domains")
        for first, second in combinations(self.names, 2):
            if name_key(first) == name_key(second):
                raise ValueError(f"the attributes {first!r} and {second!r} have too nearly the same name")
        if unknown := [name for group in self.exclusive for name in group if name not in self.names]:
            raise ValueError(f"the exclusive groups name {unknown[0]!r}, which is not one of {', '.join(self.names)}")

    def index(self, name: str) -> int:
        return name_index("attribute", name, self.names, SYNONYMS)

    def find(self, name: str) -> int | None:
        try:
            return self.index(name)
        except ValueError:
            return None

    def opposite(self, name: str) -> int | None:
        """For a word such as beard, which is no attribute itself, the one that it denies."""
        denied = OPPOSITES.get(name_key(str(name))) if self.find(name) is None else None
        return self.find(denied) if denied else None

    def knows(self, name: str) -> bool:
        return self.find(name) is not None or self.opposite(name) is not None

    def rivals(self, device: torch.device | str = "cpu") -> Tensor:
        """(n, n), true where two attributes rule each other out."""
        return _rivals(self.names, (self.names,) if self.domains else self.exclusive, device).clone()

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1) if self.domains else logits.sigmoid()

    def verdicts(self, logits: Tensor) -> Tensor:
        return logits == logits.amax(-1, keepdim=True) if self.domains else logits > 0

    def flipped(self, labels: Tensor, which: Tensor) -> Tensor:
        """Each row of boolean labels with one attribute flipped. Switching one on clears its rivals."""
        chosen = torch.eye(len(self.names), dtype=torch.bool)[which]
        switched_on = (chosen & ~labels).any(1, keepdim=True)
        return (labels ^ chosen) & ~(self.rivals()[which] & switched_on)

    def wishes(self, edits: Edits) -> Tensor:
        """A request as one value an attribute, NaN where it asks for nothing."""
        if not isinstance(edits, Mapping):
            raise ValueError(f"edits map names to values, such as {{{self.names[0]!r}: 1}}; got {edits!r}")
        wishes = torch.full((len(self.names),), torch.nan)
        for name, value in edits.items():
            denied = self.opposite(name)
            index = self.index(name) if denied is None else denied
            if not isinstance(value, Real) or not LOWEST <= float(value) <= HIGHEST:
                raise ValueError(
                    f"{name} takes a number from {LOWEST:g} to {HIGHEST:g} (0 absent, 1 present), not {value!r}"
                )
            wish = float(value) if denied is None else 1 - float(value)
            if not wishes[index].isnan() and wishes[index] != wish:
                raise ValueError(f"{self.names[index]} is given two different values")
            wishes[index] = wish
        if clashes := (self.rivals() & (wishes > 0.5).outer(wishes > 0.5)).nonzero().tolist():
            first, second = (self.names[index] for index in clashes[0])
            raise ValueError(f"{first} and {second} rule each other out: ask for one, or for at most 0.5 of each")
        return wishes

    def difference(self, wishes: Tensor, estimates: Tensor) -> Tensor:
        """l - E_a(x), for rows of wishes. An attribute with no wish stays, unless a rival of it is raised."""
        free = wishes.isnan()
        asked = (wishes - estimates).nan_to_num(0.0)
        if self.domains:  # the free domains make up for the others, each by its share
            share = (estimates + 1e-6) * free
            return asked - asked.sum(1, keepdim=True) * share / share.sum(1, keepdim=True).clamp(min=1e-12)
        raised = (asked / (1 - estimates).clamp(min=1e-6)).clamp(0, 1)
        return asked - free * estimates * (raised[:, :, None] * self.rivals(raised.device)).amax(1)

    def push(self, wishes: Tensor, estimates: Tensor) -> Tensor:
        """`difference`, where a season or painter that is asked for is taken to be absent.

        Else an edit would do nothing to a photo that E_a misreads, and a season is hard to tell.
        """
        if self.domains:
            doubt = (2 * wishes - 1).clamp(0, 1).nan_to_num(0.0) * wishes.isnan().any(1, keepdim=True)
            if (home := self.find(HOME)) is not None:
                doubt[:, home] = 0
            estimates = estimates * (1 - doubt)
        return self.difference(wishes, estimates)

    def in_turn(self, difference: Tensor) -> list[Tensor]:
        """One difference label as parts that sum to it: an attribute with its rivals in each, in the names' order."""
        parts = []
        for index, related in enumerate(self.rivals(difference.device).fill_diagonal_(True)):
            if difference[index]:
                parts.append(difference * related)
                difference = difference * ~related
        return parts or [difference]


@lru_cache(16)
def _rivals(names: tuple[str, ...], groups: tuple[tuple[str, ...], ...], device: torch.device | str) -> Tensor:
    """Kept on the device, since a recorded training step can take nothing from the host."""
    pairs = {pair for group in groups for pair in permutations(set(group), 2)}
    return torch.tensor([[(first, second) in pairs for second in names] for first in names], device=device)
