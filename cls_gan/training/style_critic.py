"""A critic for the method `styles`. It needs large batches of large squares, and so a GPU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

from cls_gan.training.feature_critic import FeatureCritic, Verdicts
from cls_gan.training.recipes import Recipe
from cls_gan.training.window_losses import estimate_loss
from gan_kit.backbones import FeatureMaps, TokenMaps
from gan_kit.training.optimizers import for_bounded
from gan_kit.training.views import Views

MOMENTUM = 0.8
LABEL_WEIGHT = 0.3

Seen = tuple[list[Tensor], list[Tensor]]  # the maps of the examples and then the sources; and those of the edits


class StyleCritic(nn.Module):
    """Statistics let through what no picture has, such as stray streaks. This sees them, at many scales."""

    def __init__(self, recipe: Recipe, domains: int) -> None:
        super().__init__()
        self.recipe, own = recipe, recipe.windows
        self.backbones = nn.ModuleList([FeatureMaps(own.backbone)])
        if own.transformer:
            self.backbones.append(TokenMaps(own.transformer, own.transformer_size))
        channels = [width for backbone in self.backbones for width in backbone.channels]  # type: ignore[union-attr]
        self.heads = FeatureCritic(channels, recipe.critic_widths, domains, aligned=False)

    def optimizers(self) -> list[Optimizer]:
        rate = self.recipe.critic_rate
        return for_bounded(self.heads, rate, MOMENTUM, MOMENTUM)

    def adapt(self, squares: Tensor) -> None:
        self.heads.adapt(self._maps(self._views(squares)(squares)))

    def look(self, examples: Tensor, sources: Tensor, edits: Tensor) -> Seen:
        view = self._views(edits)
        return self._maps(torch.cat([view(examples), view(sources)])), self._maps(view(edits.clamp(-1, 1)))

    def critic_losses(self, seen: Seen, labels: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """An example shows the wanted domain; an edit does not, and neither does its source."""
        maps = [torch.cat([real, edits.detach()]) for real, edits in zip(*seen, strict=True)]
        verdicts, share, levels = self._judge(maps, targets.repeat(3, 1)), self.recipe.windows.source_share, []
        for level in verdicts.patches:
            example, source, edit = level[:, 1].chunk(3)
            levels.append((F.softplus(-example) + F.softplus(edit).lerp(F.softplus(source), share)).mean())
        named = estimate_loss(verdicts.classes[: 2 * len(labels), 1:], torch.cat([targets, labels]), True)
        return {"match": torch.stack(levels).sum(), "labels": named}

    def edit_losses(self, seen: Seen, targets: Tensor) -> dict[str, Tensor]:
        verdicts = self._judge(seen[1], targets)
        return {
            "match": torch.stack([F.softplus(-level[:, 1]).mean() for level in verdicts.patches]).sum(),
            "named": LABEL_WEIGHT * estimate_loss(verdicts.classes[:, 1:], targets, True),
        }

    def _judge(self, maps: list[Tensor], targets: Tensor) -> Verdicts:
        return self.heads(maps, targets.new_zeros(len(targets), 8, 8, 2), targets)  # a scene's patches have no places

    def _views(self, squares: Tensor) -> Views:
        own, full = self.recipe.windows, squares.shape[-1]
        return Views(full, own.side, full * own.smallest ** torch.rand(len(squares), device=squares.device))

    def _maps(self, pictures: Tensor) -> list[Tensor]:
        return [level for backbone in self.backbones for level in backbone(pictures)]
