"""The objectives of BC-GAN, headed by their equation's number, and StyleGAN2's penalties. All are minimised."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor


def critic_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """Eq. 1, negated: the logistic loss of a real-or-fake critic."""
    return F.softplus(-real_logits.float()).mean() + F.softplus(fake_logits.float()).mean()


def generator_loss(fake_logits: Tensor) -> Tensor:
    """Eq. 2, negated: the non-saturating loss."""
    return F.softplus(-fake_logits.float()).mean()


def compatibility_critic_loss(real: Tensor, fake: Tensor, real_mismatched: Tensor | None) -> Tensor:
    """Eq. 3, on energies: a stylist's pair should lie below a generated pair, and below a random real one."""
    loss = real.mean() - fake.mean()
    return loss if real_mismatched is None else loss + real.mean() - real_mismatched.mean()


def compatibility_loss(real: Tensor, fake: Tensor, fake_mismatched: Tensor | None) -> Tensor:
    """Eq. 4, on energies: a generated pair should lie as low as a stylist's, and below one made for another input."""
    loss = fake.mean() - real.mean()
    return loss if fake_mismatched is None else loss + fake.mean() - fake_mismatched.mean()


def diversity_loss(distance: Callable[[Tensor, Tensor], Tensor], first: Tensor, second: Tensor) -> Tensor:
    """Eq. 5, for two pictures made for each input."""
    return -distance(first, second).mean()


def variety_loss(first: Tensor, second: Tensor) -> Tensor:
    """For the looks of two matches of each input. The logarithm lets no component collapse while others spread."""
    return -((first - second).abs() + 0.1).log().mean()


def r1_penalty(critic: Callable[[Tensor], Tensor], real: Tensor) -> Tensor:
    """The mean squared length of the critic's gradient at real samples."""
    real = real.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(critic(real).sum(), real, create_graph=True)
    return gradient.square().flatten(1).sum(1).mean()


def path_lengths(pictures: Tensor, styles: Tensor) -> Tensor:
    """How far each picture moves with its styles, (batch, blocks, w_dim), probed in one random direction."""
    probe = torch.randn_like(pictures) / pictures.shape[-1]
    (gradient,) = torch.autograd.grad((pictures * probe).sum(), styles, create_graph=True)
    return gradient.float().square().sum(2).mean(1).sqrt()
