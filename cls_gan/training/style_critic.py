"""D for the method `styles`. It needs thousands of steps at a large batch to teach more than noise, and so a GPU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cls_gan.training.feature_critic import FeatureCritic
from cls_gan.training.recipes import Recipe
from cls_gan.training.style_measures import Maps, StyleMeasures
from gan_kit.backbones import TokenMaps

SOURCE_SHARE = 0.4  # of what is shown as not belonging to a domain, the share of unedited pictures


class StyleCritic(nn.Module):
    """Its heads read VGG's strokes, the ResNet's traits and, if one is named, a transformer's tokens."""

    def __init__(self, recipe: Recipe, domains: int, measures: StyleMeasures) -> None:
        super().__init__()
        own, blank = recipe.styles, torch.zeros(1, 3, 32, 32)
        self.transformer = TokenMaps(own.transformer, own.transformer_size) if own.transformer else None
        channels = [level.shape[1] for level in self.levels(blank, measures(blank))]
        self.heads = FeatureCritic(channels, recipe.critic_widths, domains, aligned=False)

    def levels(self, pictures: Tensor, maps: Maps) -> list[Tensor]:
        return [maps.textures[1], *maps.traits, *(self.transformer(pictures) if self.transformer else [])]

    def forward(self, levels: list[Tensor], targets: Tensor) -> list[Tensor]:
        """Whether each patch belongs to the one-hot target. "Is real" goes unused, since it would reward no edit."""
        return [level[:, 1] for level in self.heads(levels, targets.new_zeros(len(targets), 8, 8, 2), targets).patches]

    def learning_loss(
        self, examples: list[Tensor], sources: list[Tensor], edits: list[Tensor], targets: Tensor
    ) -> Tensor:
        losses = []
        levels = [torch.cat(parts).detach() for parts in zip(examples, sources, edits, strict=True)]
        for verdicts in self(levels, targets.repeat(3, 1)):
            example, source, edit = verdicts.chunk(3)
            losses.append((F.softplus(-example) + F.softplus(edit).lerp(F.softplus(source), SOURCE_SHARE)).mean())
        return torch.stack(losses).mean()

    def teaching_loss(self, edits: list[Tensor], targets: Tensor) -> Tensor:
        return torch.stack([F.softplus(-verdicts).mean() for verdicts in self(edits, targets)]).mean()
