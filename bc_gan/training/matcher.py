"""BC-GAN proper (Algorithm 1): with f and g frozen, the encoder e learns against D_se and D_cmp."""

from collections.abc import Callable, Iterator
from copy import deepcopy

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.optim import Optimizer

from bc_gan.compatibility import DescribedFeatures
from bc_gan.data.outfits import Outfits
from bc_gan.descriptor import describe, join
from bc_gan.encoders import ImageEncoder
from bc_gan.model import BCGAN
from bc_gan.training import losses
from bc_gan.training.embedding_critic import Pool, embedding_critic
from bc_gan.training.recipes import MatcherRecipe
from bc_gan.training.shortcut import Shortcut
from bc_gan.training.stylegan_critics import PixelCritic, critic_widths
from gan_kit.images import contact_sheet
from gan_kit.lpips import LPIPS
from gan_kit.tensors import to_images
from gan_kit.training.optimizers import adam, update_average
from gan_kit.training.stage import Stage, Update

FEATURE_WEIGHTS = {"outline": 1.0, "colour": 1.0, "spread": 0.6, "relief": 0.3, "texture": 0.5}
FEATURE_WHITENING = 0.3
CALIBRATION_PAIRS = 512


class MatcherStage(Stage):
    """`describe_run` gives the facts that a model exported at a step carries."""

    name = "matcher"
    given_features: Tensor
    made_features: Tensor

    def __init__(
        self, model: BCGAN, outfits: Outfits, recipe: MatcherRecipe, describe_run: Callable[[int], dict[str, object]]
    ) -> None:
        super().__init__()
        config, shape = model.config, model.config.stylegan
        self.described = not config.tower_widths
        if not self.described and (recipe.shortcut or config.flow == "latent"):
            raise ValueError("model.tower_widths needs model.flow=image and matcher.shortcut=false")
        self.model, self.average = model.train(), deepcopy(model.encoder).requires_grad_(False)
        self.outfits, self.recipe, self.describe_run, self.steps = outfits, recipe, describe_run, recipe.steps
        self.on_pixels = recipe.realism_critic == "pixels"
        self.realism = (
            PixelCritic(critic_widths(shape)) if self.on_pixels else embedding_critic(shape.w_dim, config.width)
        )
        self.realism.requires_grad_(recipe.realism_critic != "none")
        self.pool = Pool(recipe.pool, shape.w_dim)
        self.shortcut = Shortcut(shape.w_dim, config.width, config.feature_dim) if recipe.shortcut else None
        self.lpips = LPIPS(recipe.lpips) if recipe.diversity_weight else None
        self.register_buffer("given_features", torch.zeros(len(outfits.given), config.feature_dim))
        self.register_buffer("made_features", torch.zeros(len(outfits.made), config.feature_dim))

    def optimizers(self) -> dict[str, list[Optimizer]]:
        return {
            "encoder": [adam(self.model.encoder.parameters(), self.recipe.rate)],
            "realism": [adam(self.realism.parameters(), self.recipe.critic_rate)],
            "compatibility": [adam(self.model.critic.parameters(), self.recipe.critic_rate)],
        }

    def begin(self) -> None:
        model, critic = self.model, self.model.critic
        for features, garments, table in (
            (critic.given_features, self.outfits.given, self.given_features),
            (critic.made_features, self.outfits.made, self.made_features),
        ):
            if isinstance(features, DescribedFeatures):
                groups = join(describe(batch) for batch in garments.batches(model.device))
                if not features.codebook.fitted:
                    features.codebook.fit(groups, FEATURE_WEIGHTS, FEATURE_WHITENING)
                table.copy_(features.codebook(groups))
        if isinstance(model.encoder, ImageEncoder) and not model.encoder.centre.any():
            model.encoder.centre.copy_(model.stylegan.mapping(self._noise(4096)).mean(0))
        if self.shortcut is not None:
            w = model.stylegan.mapping(self._noise(self.recipe.shortcut_samples))
            self.shortcut.fit(
                w, torch.cat([critic.made_features(model.stylegan.synthesis(part)) for part in w.split(16)])
            )

    def updates(self, step: int) -> Iterator[Update]:
        recipe, model = self.recipe, self.model
        given, partner = self.outfits.draw_pairs(recipe.batch).unbind(1)
        seen = self._given_features(given) if model.config.flow == "latent" else self._given_pictures(given)
        original, w = model.encode(seen, self._noise(len(given)))
        pictures = model.stylegan.synthesis(w) if self.on_pixels or self.shortcut is None else None
        judged = pictures if self.on_pixels and pictures is not None else w

        if recipe.realism_critic != "none":
            real = self.outfits.made.take(partner, model.device) if self.on_pixels else original
            fake = judged.detach() if self.on_pixels else self.pool(w)
            yield Update("realism", {"adversarial": losses.critic_loss(self.realism(real), self.realism(fake))})
        x, real_y = self._given_features(given), self._made_features(partner)
        fake_y = self._fake_features(w, pictures, trained="critic")
        on_real, on_fake, on_other = self._energies(x, real_y, fake_y, real_y)
        yield Update(
            "compatibility",
            {
                "wasserstein": losses.compatibility_critic_loss(
                    on_real, on_fake, on_other if recipe.contrastive else None
                )
            },
            {"stylists_preferred": (on_real < on_other).float().mean()},
        )
        if step < recipe.critic_warmup:
            return

        if not self.described:  # the towers have just changed
            x, real_y = self._given_features(given), self._made_features(partner)
        fake_y = self._fake_features(w, pictures, trained="encoder")
        on_real, on_fake, on_other = self._energies(x, real_y, fake_y, fake_y)
        compatibility = losses.compatibility_loss(on_real, on_fake, on_other if recipe.contrastive else None)
        terms = {"compatibility": recipe.compatibility_weight * compatibility}  # the terms of Eq. 6
        if recipe.realism_critic != "none":
            terms["adversarial"] = losses.generator_loss(self.realism(judged))
        if self.lpips is not None and step % recipe.diversity_every == 0:
            terms["diversity"] = recipe.diversity_weight * self._diversity(self.lpips, seen, w, pictures)
        watched = {
            "own_input_preferred": (on_fake < on_other).float().mean(),
            "spread": w.std(0).sum() / original.std(0).sum(),
        }
        yield Update("encoder", terms, watched)
        update_average(self.average, model.encoder, step - recipe.critic_warmup, recipe.average_steps)

    def _energies(self, x: Tensor, real: Tensor, fake: Tensor, to_mismatch: Tensor) -> tuple[Tensor, ...]:
        """D_cmp on real, generated and mismatched pairs. The two halves of a batch are drawn group for group."""
        return self.model.critic(x.repeat(3, 1), torch.cat([real, fake, to_mismatch.roll(len(x) // 2, 0)])).chunk(3)

    def _diversity(self, lpips: LPIPS, seen: Tensor, w: Tensor, pictures: Tensor | None) -> Tensor:
        count, synthesis = min(self.recipe.diversity_inputs, len(w)), self.model.stylegan.synthesis
        _, again = self.model.encode(seen[:count], self._noise(count))
        both = torch.cat([synthesis(w[:count]) if pictures is None else pictures[:count], synthesis(again)])
        both = F.adaptive_avg_pool2d(both, min(self.recipe.diversity_size, both.shape[-1]))
        return losses.diversity_loss(lpips, *both.chunk(2))

    def _fake_features(self, w: Tensor, pictures: Tensor | None, trained: str) -> Tensor:
        source = w if self.shortcut is not None or pictures is None else pictures
        features = self.model.critic.made_features if self.shortcut is None else self.shortcut
        return self._blurred(features(source if trained == "encoder" else source.detach()))

    def _given_pictures(self, indices: Tensor) -> Tensor:
        return self.outfits.given.take(indices, self.model.device)

    def _given_features(self, indices: Tensor, blur: bool = True) -> Tensor:
        if self.described:
            return self._blurred(self.given_features[indices], blur)
        return self.model.critic.given_features(self._given_pictures(indices))

    def _made_features(self, indices: Tensor, blur: bool = True) -> Tensor:
        if self.described:
            return self._blurred(self.made_features[indices], blur)
        return self.model.critic.made_features(self.outfits.made.take(indices, self.model.device))

    def _blurred(self, features: Tensor, blur: bool = True) -> Tensor:
        return features + self.recipe.feature_noise * torch.randn_like(features) if blur else features

    def _noise(self, count: int) -> Tensor:
        return torch.randn(count, self.model.config.stylegan.z_dim, device=self.model.device)

    def _averaged(self) -> BCGAN:
        model = deepcopy(self.model).eval()
        model.encoder.load_state_dict(self.average.state_dict())
        return model

    def preview(self) -> Image.Image:
        model, given = self._averaged(), self._given_pictures(torch.randperm(len(self.outfits.given))[:6])
        return contact_sheet(
            [[x, *(match.image for match in model.generate(x, 9, seed))] for seed, x in enumerate(to_images(given))]
        )

    def export(self, step: int) -> BCGAN:
        model = self._averaged()
        self.model.critic.eval()  # else looking would advance its spectral norms, and a checkpoint change the run
        draws = torch.Generator().manual_seed(0)
        pairs = self.outfits.pairs[torch.randperm(len(self.outfits.pairs), generator=draws)[:CALIBRATION_PAIRS]]
        x = torch.cat([self._given_features(part, blur=False) for part in pairs[:, 0].split(32)])
        y = torch.cat([self._made_features(part, blur=False) for part in pairs[:, 1].split(32)])
        self.model.critic.train()
        model.critic.calibrate(x, y)
        model.about = self.describe_run(step)
        return model
