"""The objectives of ClsGAN as published. All are minimised. C's logits are (batch, 1 + n), as in the paper."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, summed over the logits and averaged over the batch."""
    return F.binary_cross_entropy_with_logits(logits.float(), labels, reduction="sum") / len(labels)


def continuity_loss(estimates: Tensor, labels: Tensor) -> Tensor:
    """L_a: E_a's estimate should be the photo's label."""
    return (estimates - labels).abs().sum(1).mean()


def classifier_loss(real: Tensor, fake: Tensor, labels: Tensor, adversarial: bool) -> Tensor:
    """L_Cd: a real photo's attributes can be told, and are its label. Of a fake, C learns only that they cannot."""
    loss = label_loss(real[:, 1:], labels)
    return loss + F.softplus(-real[:, 0]).mean() + F.softplus(fake[:, 0]).mean() if adversarial else loss


def edit_class_loss(fake: Tensor, targets: Tensor, adversarial: bool) -> Tensor:
    """L_Cg: an edit's attributes should be such as can be told, and be the target."""
    loss = label_loss(fake[:, 1:], targets)
    return loss + F.softplus(-fake[:, 0]).mean() if adversarial else loss


def gradient_penalties(slopes: Callable[[Tensor], tuple[Tensor, ...]], real: Tensor, fake: Tensor) -> list[Tensor]:
    """For each gradient that `slopes` gives: (|gradient| - 1)² at random points between real and fake."""
    between = real.lerp(fake.detach(), torch.rand(len(real), 1, 1, 1, device=real.device))
    return [(gradient.flatten(1).norm(dim=1) - 1).square().mean() for gradient in slopes(between)]
