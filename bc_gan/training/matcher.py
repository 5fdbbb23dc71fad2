"""BC-GAN proper (Algorithm 1): with f and g frozen, the encoder e learns against D_se and D_cmp."""

from collections.abc import Callable, Iterator
from copy import deepcopy

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.optim import Optimizer

from bc_gan.data.outfits import Outfits
from bc_gan.model import BCGAN
from bc_gan.perceptrons import perceptron
from bc_gan.training import losses
from bc_gan.training.compatibility import CompatibilityCritic
from bc_gan.training.fitting import fit_helpers
from bc_gan.training.pool import Pool
from bc_gan.training.recipes import MatcherRecipe
from bc_gan.training.stylegan_critics import PixelCritic, critic_widths
from gan_kit.images import contact_sheet
from gan_kit.lpips import LPIPS
from gan_kit.tensors import to_images
from gan_kit.training.optimizers import adam, update_average
from gan_kit.training.stage import Stage, Update

VARIETY_DIM = 8  # the leading components of a look: cut, lightness and hue


class MatcherStage(Stage):
    """`describe_run` gives the facts that a model exported at a step carries."""

    name = "matcher"
    compilable = ("realism", "compatibility")
    given_looks: Tensor
    made_looks: Tensor

    def __init__(
        self, model: BCGAN, outfits: Outfits, recipe: MatcherRecipe, describe_run: Callable[[int], dict[str, object]]
    ) -> None:
        super().__init__()
        config, shape = model.config, model.config.stylegan
        self.model, self.average = model.train(), deepcopy(model.encoder).requires_grad_(False)
        self.outfits, self.recipe, self.describe_run, self.steps = outfits, recipe, describe_run, recipe.steps
        self.on_pixels = recipe.realism_critic == "pixels"
        self.realism = (
            PixelCritic(critic_widths(shape)) if self.on_pixels else perceptron(shape.w_dim, *[config.width] * 3, 1)
        )
        self.realism.requires_grad_(recipe.realism_critic != "none")
        self.pool = Pool(recipe.pool, shape.w_dim)
        self.compatibility = CompatibilityCritic(config.look_dim, config.width, recipe.tower_widths)
        self.lpips = LPIPS(recipe.lpips) if recipe.diversity_weight else None
        self.register_buffer("given_looks", torch.zeros(len(outfits.given), config.look_dim))
        self.register_buffer("made_looks", torch.zeros(len(outfits.made), config.look_dim))

    def optimizers(self) -> dict[str, list[Optimizer]]:
        return {
            "encoder": [adam(self.model.encoder.parameters(), self.recipe.rate)],
            "realism": [adam(self.realism.parameters(), self.recipe.critic_rate)],
            "compatibility": [adam(self.compatibility.parameters(), self.recipe.critic_rate)],
        }

    def begin(self) -> None:
        self.given_looks, self.made_looks = fit_helpers(
            self.model, self.outfits, self.recipe.samples, self.recipe.semantics
        )

    def updates(self, step: int) -> Iterator[Update]:
        recipe, model, towers = self.recipe, self.model, bool(self.recipe.tower_widths)
        given, partner = self.outfits.draw_pairs(recipe.batch).unbind(1)
        seen = self._given(given, as_picture=model.config.flow == "image")
        original, w = model.encode(seen, self._noise(len(given)))
        # Without towers D_cmp needs no picture: the guide foresees its look from w, at a thousandth of g's cost.
        pictures = model.stylegan.synthesis(w) if towers else None
        fake, judged = self._blurred(model.guide(w)[0]) if pictures is None else pictures, w
        if self.on_pixels:
            few = recipe.pixel_batch
            judged = model.stylegan.synthesis(w[:few]) if pictures is None else pictures[:few]
        x, real = self._given(given, towers), self._made(partner, towers)

        if recipe.realism_critic != "none":
            true = self._made(partner[: len(judged)], True) if self.on_pixels else original
            false = judged.detach() if self.on_pixels else self.pool(w)
            yield Update("realism", {"adversarial": losses.critic_loss(self.realism(true), self.realism(false))})
        on_real, on_fake, on_other = self.compatibility(x, real, fake.detach(), mismatch_fakes=False)
        wasserstein = losses.compatibility_critic_loss(on_real, on_fake, on_other if recipe.contrastive else None)
        yield Update("compatibility", {"wasserstein": wasserstein})
        if step < recipe.critic_warmup:
            return

        on_real, on_fake, on_other = self.compatibility(x, real, fake, mismatch_fakes=True)
        compatibility = losses.compatibility_loss(on_real, on_fake, on_other if recipe.contrastive else None)
        terms = {"compatibility": recipe.compatibility_weight * compatibility}  # the terms of Eq. 6
        if recipe.realism_critic != "none":
            terms["adversarial"] = losses.generator_loss(self.realism(judged))
        if self.lpips is not None and step % recipe.diversity_every == 0:
            terms["diversity"] = recipe.diversity_weight * self._diversity(self.lpips, seen, w, pictures)
        if recipe.variety_weight:
            half = len(w) // 2
            looks = model.guide(torch.cat([w[:half], model.encode(seen[:half], self._noise(half))[1]]))[0]
            terms["variety"] = recipe.variety_weight * losses.variety_loss(*looks[:, :VARIETY_DIM].chunk(2))
        yield Update("encoder", terms, self._watch(given, original, w))
        update_average(self.average, model.encoder, step - recipe.critic_warmup, recipe.average_steps)

    @torch.no_grad()
    def _watch(self, given: Tensor, original: Tensor, w: Tensor) -> dict[str, Tensor]:
        """The two silent failures: an encoder that ignores its input stays at 0.5, and a collapsed one loses spread."""
        affinities = self.model.scorer(self.given_looks[given], self.model.guide(w)[0])
        preferred = affinities.diag() > affinities.roll(len(w) // 2, 1).diag()
        return {"own_input_preferred": preferred.float().mean(), "spread": w.std(0).sum() / original.std(0).sum()}

    def _diversity(self, lpips: LPIPS, seen: Tensor, w: Tensor, pictures: Tensor | None) -> Tensor:
        count, synthesis = min(self.recipe.diversity_inputs, len(w)), self.model.stylegan.synthesis
        _, again = self.model.encode(seen[:count], self._noise(count))
        both = (
            synthesis(torch.cat([w[:count], again]))
            if pictures is None
            else torch.cat([pictures[:count], synthesis(again)])
        )
        both = F.adaptive_avg_pool2d(both, min(self.recipe.diversity_size, both.shape[-1]))
        return losses.diversity_loss(lpips, *both.chunk(2))

    def _given(self, indices: Tensor, as_picture: bool) -> Tensor:
        return (
            self.outfits.given.take(indices, self.model.device)
            if as_picture
            else self._blurred(self.given_looks[indices])
        )

    def _made(self, indices: Tensor, as_picture: bool) -> Tensor:
        return (
            self.outfits.made.take(indices, self.model.device)
            if as_picture
            else self._blurred(self.made_looks[indices])
        )

    def _blurred(self, looks: Tensor) -> Tensor:
        return looks + self.recipe.look_noise * torch.randn_like(looks)

    def _noise(self, count: int) -> Tensor:
        return torch.randn(count, self.model.config.stylegan.z_dim, device=self.model.device)

    def preview(self) -> Image.Image:
        model, given = self.export(0), to_images(self._given(torch.randperm(len(self.outfits.given))[:6], True))
        return contact_sheet(
            [[x, *(match.image for match in model.generate(x, 9, seed))] for seed, x in enumerate(given)]
        )

    def export(self, step: int) -> BCGAN:
        model = deepcopy(self.model).eval()
        model.encoder.load_state_dict(self.average.state_dict())
        model.about = self.describe_run(step)
        return model
