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
from gan_kit.tensors import from_pixels
from gan_kit.training.optimizers import adam
from gan_kit.training.stage import Batch, Update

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

    def draw(self, step: int) -> Batch:
        return {
            "pixels": self.photos.raw(torch.randint(len(self.photos), (self.recipe.batch,))),
            "r1": step % R1_EVERY == 0,
            "teach": not self.inherited or step >= self.recipe.critic_warmup,
            "path": step % PATH_EVERY == 0,
            "path_share": torch.tensor(max(0.01, PATH_EVERY / (step + PATH_EVERY))),
        }

    def updates(self, batch: Batch) -> Iterator[Update]:
        recipe, device = self.recipe, self.model.device
        real = augment(photos := from_pixels(batch["pixels"]))
        fake = augment(samples := self.model.synthesis(self._styles(recipe.batch)))
        yield Update("critic", {"adversarial": critic_loss(self.critic(real), self.critic(fake.detach()))})
        if batch["r1"] and recipe.r1_weight:
            with full_range(device):
                penalty = r1_penalty(self.critic, real)
            yield Update("critic", {"r1": penalty * (recipe.r1_weight / 2 * R1_EVERY)})
        if not batch["teach"]:
            return
        yield Update("generator", {"adversarial": generator_loss(self.critic(fake))}, self.variety(samples, photos))
        if batch["path"] and recipe.path_weight:
            with full_range(device):
                styles = self._styles(max(1, recipe.batch // 2))
                lengths = path_lengths(self.model.synthesis(styles), styles)
            self.mean_path.lerp_(lengths.detach().mean(), batch["path_share"])
            yield Update(
                "generator", {"path": (lengths - self.mean_path).square().mean() * recipe.path_weight * PATH_EVERY}
            )

    def _styles(self, count: int) -> Tensor:
        """A w for each block of g; with probability `mixing`, the later blocks take theirs from a second z."""
        blocks, device = len(self.model.config.widths), self.model.device
        first, second = self.model.mapping(self.noise(2 * count))[:, None].chunk(2)
        later = torch.arange(blocks, device=device)[:, None] >= torch.randint(1, blocks, (), device=device)
        return second.where(later & (torch.rand((), device=device) < self.recipe.mixing), first)
