"""StyleGAN2's own recipe: a pixel critic on augmented pictures, lazy R1 and path length penalties, style mixing."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.optim import Optimizer

from bc_gan.data.outfits import Garments
from bc_gan.stylegan import StyleGAN
from bc_gan.training.losses import critic_loss, generator_loss, path_lengths, r1_penalty
from bc_gan.training.recipes import StyleGANRecipe
from bc_gan.training.stylegan_critics import PixelCritic, augment, critic_widths
from bc_gan.training.stylegan_stage import StyleGANStage
from gan_kit.devices import full_range
from gan_kit.hub import HubModel
from gan_kit.training.optimizers import adam, update_average
from gan_kit.training.stage import Update

R1_EVERY, PATH_EVERY = 16, 4


class AdversarialStage(StyleGANStage):
    mean_path: Tensor

    def __init__(
        self, model: StyleGAN, photos: Garments, recipe: StyleGANRecipe, package: Callable[[StyleGAN, int], HubModel]
    ) -> None:
        super().__init__(model, photos, recipe, package)
        self.critic = PixelCritic(critic_widths(model.config))
        self.register_buffer("mean_path", torch.zeros(()))

    def optimizers(self) -> dict[str, list[Optimizer]]:
        return {
            "generator": [adam(self.model.parameters(), self.recipe.rate)],
            "critic": [adam(self.critic.parameters(), self.recipe.critic_rate)],
        }

    def updates(self, step: int) -> Iterator[Update]:
        recipe, device = self.recipe, self.model.device
        real = augment(photos := self.photos.take(torch.randint(len(self.photos), (recipe.batch,)), device))
        fake = augment(samples := self.model.synthesis(self._styles(recipe.batch)))
        yield Update("critic", {"adversarial": critic_loss(self.critic(real), self.critic(fake.detach()))})
        if step % R1_EVERY == 0 and recipe.r1_weight:
            with full_range(device):
                penalty = r1_penalty(self.critic, real)
            yield Update("critic", {"r1": penalty * (recipe.r1_weight / 2 * R1_EVERY)})
        if self.inherited and step < recipe.critic_warmup:
            return
        yield Update("generator", {"adversarial": generator_loss(self.critic(fake))}, self.variety(samples, photos))
        if step % PATH_EVERY == 0 and recipe.path_weight:
            with full_range(device):
                styles = self._styles(max(1, recipe.batch // 2))
                lengths = path_lengths(self.model.synthesis(styles), styles)
            self.mean_path.lerp_(lengths.detach().mean(), max(0.01, PATH_EVERY / (step + PATH_EVERY)))
            yield Update(
                "generator", {"path": (lengths - self.mean_path).square().mean() * recipe.path_weight * PATH_EVERY}
            )
        update_average(self.average, self.model, step, recipe.average_steps)

    def _styles(self, count: int) -> Tensor:
        """A w for each block of g; with probability `mixing`, the later blocks take theirs from a second z."""
        blocks = len(self.model.config.widths)
        first, second = self.model.mapping(self.noise(2 * count)).chunk(2)
        cut = int(torch.randint(1, blocks, ())) if torch.rand(()) < self.recipe.mixing else blocks
        return torch.stack([first] * cut + [second] * (blocks - cut), 1)
