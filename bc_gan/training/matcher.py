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
from gan_kit.tensors import from_pixels, to_images
from gan_kit.training.optimizers import adam, update_average
from gan_kit.training.stage import Batch, Stage, Update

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

    def draw(self, step: int) -> Batch:
        recipe, outfits = self.recipe, self.outfits
        given, partner = outfits.draw_pairs(recipe.batch).T.contiguous()
        batch = {"given": given, "made": partner, "teach": step >= recipe.critic_warmup}
        if recipe.tower_widths or self.model.config.flow == "image":
            batch["given_pixels"] = outfits.given.raw(given)
        if recipe.tower_widths or self.on_pixels:
            batch["made_pixels"] = outfits.made.raw(partner if recipe.tower_widths else partner[: recipe.pixel_batch])
        return batch | {"diversity": step % recipe.diversity_every == 0}

    def settle(self, step: int) -> None:
        if (taught := step - self.recipe.critic_warmup) >= 0:
            update_average(self.average, self.model.encoder, taught, self.recipe.average_steps)

    def updates(self, batch: Batch) -> Iterator[Update]:
        recipe, model, towers = self.recipe, self.model, bool(self.recipe.tower_widths)
        given, seen = batch["given"], self._garments(batch, "given", as_picture=model.config.flow == "image")
        original, w = model.encode(seen, self._noise(len(given)))
        # Without towers D_cmp needs no picture: the guide foresees its look from w, at a thousandth of g's cost.
        pictures = model.stylegan.synthesis(w) if towers else None
        fake, judged = self._blurred(model.guide(w)[0]) if pictures is None else pictures, w
        if self.on_pixels:
            few = recipe.pixel_batch
            judged = model.stylegan.synthesis(w[:few]) if pictures is None else pictures[:few]
        x, real = self._garments(batch, "given", towers), self._garments(batch, "made", towers)

        if recipe.realism_critic != "none":
            true = from_pixels(batch["made_pixels"][: len(judged)]) if self.on_pixels else original
            false = judged.detach() if self.on_pixels else self.pool(w)
            yield Update("realism", {"adversarial": losses.critic_loss(self.realism(true), self.realism(false))})
        on_real, on_fake, on_other = self.compatibility(x, real, fake.detach(), mismatch_fakes=False)
        wasserstein = losses.compatibility_critic_loss(on_real, on_fake, on_other if recipe.contrastive else None)
        yield Update("compatibility", {"wasserstein": wasserstein})
        if not batch["teach"]:
            return

        on_real, on_fake, on_other = self.compatibility(x, real, fake, mismatch_fakes=True)
        compatibility = losses.compatibility_loss(on_real, on_fake, on_other if recipe.contrastive else None)
        terms = {"compatibility": recipe.compatibility_weight * compatibility}  # the terms of Eq. 6
        if recipe.realism_critic != "none":
            terms["adversarial"] = losses.generator_loss(self.realism(judged))
        if self.lpips is not None and batch["diversity"]:
            terms["diversity"] = recipe.diversity_weight * self._diversity(self.lpips, seen, w, pictures)
        if recipe.scorer_weight:
            affinities = model.scorer(self.given_looks[given], model.guide(w)[0] if towers else fake)
            lead = affinities.diag() - affinities.roll(len(w) // 2, 1).diag()
            terms["scorer"] = recipe.scorer_weight * F.softplus(-lead).mean()
        if recipe.variety_weight:
            half = len(w) // 2
            looks = model.guide(torch.cat([w[:half], model.encode(seen[:half], self._noise(half))[1]]))[0]
            terms["variety"] = recipe.variety_weight * losses.variety_loss(*looks[:, :VARIETY_DIM].chunk(2))
        yield Update("encoder", terms, self._watch(given, original, w))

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

    def _garments(self, batch: Batch, side: str, as_picture: bool) -> Tensor:
        if as_picture:
            return from_pixels(batch[f"{side}_pixels"])
        return self._blurred(self.get_buffer(f"{side}_looks")[batch[side]])

    def _blurred(self, looks: Tensor) -> Tensor:
        return looks + self.recipe.look_noise * torch.randn_like(looks)

    def _noise(self, count: int) -> Tensor:
        return torch.randn(count, self.model.config.stylegan.z_dim, device=self.model.device)

    def preview(self) -> Image.Image:
        model, garments = self.export(0), self.outfits.given
        given = to_images(garments.take(torch.randperm(len(garments))[:6], model.device))
        return contact_sheet(
            [[x, *(match.image for match in model.generate(x, 9, seed))] for seed, x in enumerate(given)]
        )

    def export(self, step: int) -> BCGAN:
        model = deepcopy(self.model).eval()
        model.encoder.load_state_dict(self.average.state_dict())
        model.about = self.describe_run(step)
        return model
