"""Which edits a step practises, and which real photos show what each should look like."""

from itertools import chain
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from cls_gan.attributes import Attributes
from cls_gan.data.labelled import Labelled
from cls_gan.training.recipes import WindowRecipe
from cls_gan.training.regions import SIDE, appearance, attribute_regions, face_oval, linear_readers, palette
from gan_kit.tensors import gathered

POOL = 4096  # photos considered at a time, so that a step costs the same on any set
MISMATCH_COST, FLIPPED_MISMATCH_COST = 4.0, 25.0
LIKENESS_COST, LIKENESS_SIDE = 4.0, 8
STUDIED, STUDIED_AT_ONCE = 8000, 20  # photos from which the regions are learned


class Plan(NamedTuple):
    sources: Tensor  # indices of the photos to edit; edit i starts from photo i modulo their count
    labels: Tensor  # for each edit, its source's labels
    targets: Tensor
    examples: Tensor  # for each edit, the index of a photo that is like its target
    shown: Tensor  # and that photo's labels
    regions: Tensor  # where each edit belongs


class EditSampler:
    def __init__(self, attributes: Attributes, photos: Labelled, recipe: WindowRecipe) -> None:
        self.attributes, self.labels, self.recipe = attributes, photos.labels, recipe
        share = self.labels.float().mean(0)
        self.rarity = torch.stack([1 - share, share]).clamp(min=1e-6).rsqrt()
        self.home = attributes.find(recipe.home_domain) if attributes.domains else None
        if self.home is not None:
            self.rarity[:, self.home] = self.rarity[:, self.home] ** 2
        self.opaque = torch.tensor([name not in recipe.see_through for name in attributes.names])[:, None, None]
        self.practice = torch.tensor([3.0 if name in recipe.hard else 1.0 for name in attributes.names])
        self._study(photos)

    def _study(self, photos: Labelled) -> None:
        """Find each attribute's region, each photo's coarse look, and how clearly it shows each of its labels."""
        faces, labels = photos.subject == "faces", self.labels[:STUDIED]
        parts = torch.arange(len(photos)).split(STUDIED_AT_ONCE)

        def describe(part: Tensor) -> Tensor:
            return (appearance if faces else palette)(photos.take(part, torch.device("cpu")))

        first = gathered(({"": describe(part)} for part in parts[: STUDIED // STUDIED_AT_ONCE]), len(labels))[""]
        self.regions = torch.ones(labels.shape[1], SIDE, SIDE)
        if faces:
            self.regions = attribute_regions(first, labels, self.attributes, self.recipe.face_only)
        readers = linear_readers(first, labels, F.adaptive_avg_pool2d(self.regions, first.shape[2]))
        looks = chain(first.split(STUDIED_AT_ONCE), map(describe, parts[STUDIED // STUDIED_AT_ONCE :]))
        read = (
            {"look": F.adaptive_avg_pool2d(x[:, :3], LIKENESS_SIDE), "score": x.flatten(1) @ readers} for x in looks
        )
        self.looks, score = gathered(read, len(photos)).values()
        self.clarity = torch.zeros(self.labels.shape)
        self.looks /= self.looks.std(0, correction=0) + 1e-3
        for members, sign in ((self.labels, 1.0), (~self.labels, -0.5)):
            centred = score - score.where(members, torch.nan).nanmean(0)
            spread = centred.square().where(members, torch.nan).nanmean(0).sqrt() + 1e-6
            self.clarity += (sign * centred / spread).clamp(-3, 1.5).where(members & self.opaque[:, 0, 0], 0)

    def plan(self, edits: int, emphasis: Tensor) -> Plan:
        """Photos that have a rare attribute come up more than their share, so that removing it is learned too."""
        which = torch.randint(self.labels.shape[1], (edits // self.recipe.edits_per_photo,))
        if self.home is not None:
            which.fill_(self.home)
        pool = torch.randint(len(self.labels), (POOL,))
        sources = pool[torch.multinomial(self.rarity[self.labels[pool][:, which].long(), which].T, 1)[:, 0]]
        repeated = sources.repeat(self.recipe.edits_per_photo)
        labels = self.labels[repeated]
        targets = self._targets(labels, which, emphasis * self.practice)
        regions = ((targets != labels)[..., None, None] * self.regions).amax(1)
        costs = torch.where(targets != labels, FLIPPED_MISMATCH_COST, MISMATCH_COST)
        costs = ((self.labels[pool] != targets[:, None]) * costs[:, None]).sum(2)
        free = ((targets != labels)[..., None, None] * self.regions * self.opaque).amax(1)
        costs += LIKENESS_COST * self._unlikeness(repeated, pool, free)
        costs -= self.recipe.clarity * (targets != labels).float() @ self.clarity[pool].T
        examples = pool[torch.multinomial((-costs).softmax(1), 1)[:, 0]]
        return Plan(sources, labels, targets, examples, self.labels[examples], regions)

    def _unlikeness(self, sources: Tensor, pool: Tensor, regions: Tensor) -> Tensor:
        """How unlike each source each photo is, outside the edit. Else a bald head would be taught a paler skin too."""
        weights = F.adaptive_avg_pool2d((0.15 + face_oval()) * (1 - regions[:, None]) ** 3, self.looks.shape[2])
        weights = (weights / (weights.sum((2, 3), keepdim=True) + 1e-9)).expand(-1, 3, -1, -1).flatten(1)
        own, others = self.looks[sources].flatten(1), self.looks[pool].flatten(1)
        squares = (weights * own**2).sum(1, keepdim=True) - 2 * (weights * own) @ others.T + weights @ others.T**2
        return squares.clamp(min=0.5).log()

    def _targets(self, labels: Tensor, which: Tensor, emphasis: Tensor) -> Tensor:
        """The first rows flip `which`; the others flip attributes drawn by `emphasis`."""
        if self.attributes.domains:
            return self.attributes.flipped(labels, torch.multinomial(~labels * emphasis, 1)[:, 0])
        first, second = torch.multinomial(emphasis, 2 * len(labels), replacement=True).chunk(2)
        first[: len(which)] = which
        once = self.attributes.flipped(labels, first)
        twice = self.attributes.flipped(once, second)
        again = (torch.rand(len(labels)) < self.recipe.combined) & (twice != labels).any(1)
        return torch.where(again[:, None], twice, once)
