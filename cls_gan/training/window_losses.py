"""The objectives of the quick recipe. All are minimised. `changed` is 1 for each attribute that an edit flips."""

import torch
import torch.nn.functional as F
from torch import Tensor

from cls_gan.training.feature_critic import Verdicts
from cls_gan.training.recipes import Recipe, WindowRecipe
from gan_kit.tensors import ripple

DISTINCT_WEIGHT = 0.2  # of C's first logit
RANGE_WEIGHT = 5.0
MARGIN = 1.0  # C sees rare attributes far more often than they occur, so it is too easily convinced
FAINT = 0.1
LATTICE_CELLS = 14  # a side
SMALL_REGION = 0.1  # of the picture. A larger one, such as the hair, costs no more to change in all


def estimate_loss(logits: Tensor, labels: Tensor, domains: bool) -> Tensor:
    """L_a as cross-entropy, whose estimates are probabilities; under L1 they would be rounded to 0 or 1."""
    return F.cross_entropy(logits, labels) if domains else F.binary_cross_entropy_with_logits(logits, labels)


def taught_within(fakes: Tensor, regions: Tensor) -> Tensor:
    """The fakes, passing the critic's gradient only near their regions. Else a man's face brings a suit with it."""
    reach = F.interpolate((5 * regions[:, None]).clamp(max=1), fakes.shape[2:], mode="bilinear")
    return fakes.detach().lerp(fakes, reach)


def patch_weights(change: Tensor, regions: Tensor, patches: list[Tensor]) -> list[Tensor]:
    """For realism a patch counts by how much the edit changed it, since the others are real pixels.

    For the match it counts by the attribute's region, so that a moustache need not bring a man's eyes with it.
    """
    change = change.mean(1, keepdim=True)
    change = torch.cat([change + 0.2 * change.mean((2, 3), keepdim=True) + 1e-3, regions**2 + 0.01], 1)
    pooled = (F.adaptive_avg_pool2d(change, level.shape[2]) for level in patches)
    return [weights / weights.mean((2, 3), keepdim=True) for weights in pooled]


def critic_losses(
    recipe: Recipe, verdicts: Verdicts, weights: list[Tensor], labels: Tensor, changed: Tensor
) -> dict[str, Tensor]:
    """For a batch of examples, then sources, then edits. `labels` are those of the first two thirds."""
    share, realism, match = recipe.windows.source_share, [], []
    for level, weight in zip(verdicts.patches, weights, strict=True):
        (example, source, edit), (fitting, unedited, attempt) = (part.chunk(3) for part in level.split(1, 1))
        realism.append((weight[:, :1] * ((F.softplus(-example) + F.softplus(-source)) / 2 + F.softplus(edit))).mean())
        match.append(
            (weight[:, 1:] * (F.softplus(-fitting) + F.softplus(attempt).lerp(F.softplus(unedited), share))).mean()
        )
    real, fake = verdicts.classes.split(len(labels))
    focus = 1 + 5 * changed.repeat(2, 1)  # the window is sure to show the flipped attribute
    losses = {
        "realism": torch.stack(realism).sum(),
        "match": torch.stack(match).sum(),
        "labels": 2 * F.binary_cross_entropy_with_logits(real[:, 1:], labels, focus / focus.mean()),
    }
    if recipe.adversarial_classifier:
        losses["distinct"] = DISTINCT_WEIGHT * (F.softplus(-real[:, 0]).mean() + F.softplus(fake[:, 0]).mean())
    return losses


def edit_losses(
    recipe: Recipe,
    verdicts: Verdicts,
    weights: list[Tensor],
    targets: Tensor,
    changed: Tensor,
    source_classes: Tensor,
    boldness: Tensor,
) -> dict[str, Tensor]:
    """What the critic asks of the edits."""
    levels = [
        (weight * F.softplus(-level)).mean((0, 2, 3)) for level, weight in zip(verdicts.patches, weights, strict=True)
    ]
    realism, match = torch.stack(levels).sum(0)
    wrong, moved = label_losses(verdicts.classes[:, 1:], source_classes[:, 1:], targets, changed, boldness)
    losses = {
        "realism": recipe.windows.realism_weight * realism,
        "match": recipe.windows.match_weight * match,
        "labels": recipe.class_weight * wrong,
        "drift": recipe.windows.drift_weight * moved,
    }
    if recipe.adversarial_classifier:
        losses["distinct"] = DISTINCT_WEIGHT * F.softplus(-verdicts.classes[:, 0]).mean()
    return losses


def label_losses(logits: Tensor, before: Tensor, targets: Tensor, changed: Tensor, boldness: Tensor) -> list[Tensor]:
    """How far a classifier is from seeing the flips, and how far its other verdicts moved. Bold edits trade the two."""
    wrong = F.softplus(MARGIN - logits * (2 * targets - 1))
    moved = (logits - before) * (logits.sigmoid() - before.sigmoid()) / 2  # the mean of the two KL divergences
    return [((wrong * changed).sum(1) / changed.sum(1)).mean(), (moved * (1 - changed) / boldness).mean()]


def style_loss(fakes: list[Tensor], examples: list[Tensor]) -> Tensor:
    """Each channel's mean and spread should be the example's. It pulls steadily, where D soon says no to everything."""
    total = []
    for fake, example in zip(fakes, examples, strict=True):
        ours, theirs = (torch.stack(torch.var_mean(level.float(), (2, 3))) for level in (fake, example))
        spreads = (ours[0] + 1e-4).sqrt() - (theirs[0] + 1e-4).sqrt()
        total.append((spreads.square() + (ours[1] - theirs[1]).square()).mean())
    return torch.stack(total).sum()


def range_loss(fakes: Tensor) -> Tensor:
    return RANGE_WEIGHT * (fakes.abs() - 1).relu().mean()


def chequer_loss(change: Tensor) -> Tensor:
    a, b, c, d = F.avg_pool2d(F.pixel_unshuffle(change.mean(1, keepdim=True), 2), 4).unbind(1)
    return (a - b - c + d).abs().mean()


def lattice_loss(change: Tensor) -> Tensor:
    """What is left of the change's fine detail when its cells of 4 by 4 pixels are averaged: a grid, but no texture."""
    detail = change - F.avg_pool2d(change, 5, 1, 2, count_include_pad=False)
    cells = F.avg_pool2d(F.pixel_unshuffle(detail, 4), LATTICE_CELLS, ceil_mode=True)
    return cells.abs().mean()


def restraint_losses(recipe: WindowRecipe, fakes: Tensor, sources: Tensor, regions: Tensor) -> dict[str, Tensor]:
    """Change little, least outside the attribute's region; stay within [-1, 1]; draw no two-pixel pattern."""
    change = fakes - sources
    size = (
        2 * FAINT * (change.abs().mean(1, keepdim=True) / FAINT).log1p()
    )  # concave: a haze costs more than an outline
    outside = 1 - F.interpolate(regions[:, None], change.shape[2:], mode="bilinear")
    inside = recipe.keep_weight * (SMALL_REGION / (1 - outside).square().mean((2, 3), keepdim=True)).clamp(max=1)
    stripes = ripple(fakes.mean(1, keepdim=True)) - ripple(sources.mean(1, keepdim=True))
    losses = {
        "keep": (size * (inside + recipe.outside_weight * outside**3)).mean(),
        "range": range_loss(fakes),
        "ripple": recipe.ripple_weight * chequer_loss(change),
        "stripes": recipe.stripe_weight * stripes.relu().mean(),
    }
    if recipe.lattice_weight:
        losses["lattice"] = recipe.lattice_weight * lattice_loss(change)
    return losses
