"""The quick way to train a StyleGAN: anchor W to the photos.

Each photo gets a fixed code, which serves as its w. g learns code -> photo, and f learns noise -> code.
A critic on pretrained features then sharpens both the reconstructions and f's samples.
"""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer
from tqdm import tqdm

from bc_gan.data.outfits import Garments
from bc_gan.descriptor import SEMANTICS_SIZE, describe
from bc_gan.stylegan import StyleGAN
from bc_gan.training.losses import critic_loss, generator_loss
from bc_gan.training.recipes import StyleGANRecipe
from bc_gan.training.stylegan_critics import FeatureCritic, GrainCritic, random_views
from bc_gan.training.stylegan_stage import StyleGANStage
from gan_kit.backbones import FeatureMaps, PooledFeatures, TokenMaps
from gan_kit.devices import in_float32
from gan_kit.hub import HubModel
from gan_kit.tensors import from_pixels, gathered, ripple
from gan_kit.training.optimizers import adam, for_bounded, muon_and_adam
from gan_kit.training.stage import Batch, Update
from gan_kit.training.views import shifts

CODE_WEIGHTS = {"outline": 1.0, "colour": 0.7, "spread": 0.3, "relief": 0.6, "texture": 0.5, "semantics": 1.0}
CODE_WHITENING = 0.4
CONDITION_DIM = 24
NEIGHBOUR_SAMPLES = 1024
MAPPING_RATE = 0.02
MAPPING_EVERY = 4  # after the sketch steps
SHARPENINGS, BALANCINGS, BLUR = 5, 16, 0.8  # of the transport's plan; the blur is a distance between codes
SKETCH_RATE = 0.016
GRAIN_RATE = 0.03
SETTLED_RATE = 0.4
TEXTURE_CELLS, COLOUR_CELLS = 4, 16  # a side
PATTERNED = 0.11  # the local contrast at which a garment counts as half plain


class AnchoredStage(StyleGANStage):
    compilable = ("_paint", "_features", "critic", "grain")
    codes: Tensor
    feature_mean: Tensor
    feature_spread: Tensor

    def __init__(
        self, model: StyleGAN, photos: Garments, recipe: StyleGANRecipe, package: Callable[[StyleGAN, int], HubModel]
    ) -> None:
        super().__init__(model, photos, recipe, package)
        self.backbone = FeatureMaps(recipe.backbone)
        self.transformer = TokenMaps(recipe.transformer, recipe.transformer_size) if recipe.transformer else None
        self.channels = self.backbone.channels + (self.transformer.channels if self.transformer else [])
        self.condition_dim = min(CONDITION_DIM, model.config.w_dim)
        self.critic = FeatureCritic(self.channels, recipe.critic_width, self.condition_dim)
        self.grain = GrainCritic(recipe.critic_width * 3 // 4, self.condition_dim)
        self.register_buffer("codes", torch.zeros(len(photos), model.config.w_dim))
        self.register_buffer("feature_mean", torch.zeros(sum(self.channels), 1, 1))
        self.register_buffer("feature_spread", torch.ones(len(self.channels)))
        self.sketch_steps = 0 if model.codebook.fitted else recipe.sketch_steps

    def optimizers(self) -> dict[str, list[Optimizer]]:
        return {
            "mapping": muon_and_adam(self.model.mapping, MAPPING_RATE, 0.9),
            "sketch": muon_and_adam(self.model.synthesis, SKETCH_RATE, 0.9),
            "synthesis": muon_and_adam(self.model.synthesis, self.recipe.rate, 0.5),
            "grain": for_bounded(self.grain, GRAIN_RATE, 0.5, 0.0),
            "critic": [adam(self.critic.parameters(), self.recipe.critic_rate)],
        }

    @torch.no_grad()
    def begin(self) -> None:
        device = self.model.device
        semantics = PooledFeatures(self.recipe.semantics, SEMANTICS_SIZE).to(device)
        batches = tqdm(self.photos.batches(device, 32), "coding", -(-len(self.photos) // 32), disable=None)
        groups = gathered((describe(batch) | {"semantics": semantics(batch)} for batch in batches), len(self.photos))
        if (width := groups["semantics"].shape[1]) != self.model.config.semantic_dim:
            raise ValueError(f"{self.recipe.semantics} gives {width} features: set model.stylegan.semantic_dim to that")
        if not self.model.codebook.fitted:
            self.model.codebook.fit(groups, CODE_WEIGHTS, CODE_WHITENING)
        self.codes.copy_(self.model.codebook(groups))
        maps = self._maps(self.photos.take(torch.randperm(len(self.photos))[:128], device))
        self.feature_mean.copy_(torch.cat([level.mean((0, 2, 3)) for level in maps])[:, None, None])
        self.feature_spread.copy_(torch.stack([level.var((0, 2, 3)).mean().sqrt() + 1e-6 for level in maps]))

    def rate_factor(self, phase: str, step: int) -> float:
        total = self.inherited + step + 1
        if phase in ("critic", "grain"):
            return 1.0
        if phase == "mapping":
            return min(1.0, 100 / total) ** 0.5
        since_start = step + 1 - (self.sketch_steps if phase == "synthesis" else 0)
        settled = SETTLED_RATE if total > self.recipe.settle_steps else 1.0
        return settled * min(1.0, since_start / 20, (self.recipe.decay_steps / total) ** 0.5)

    def draw(self, step: int) -> Batch:
        recipe, sketch = self.recipe, step < self.sketch_steps
        count = recipe.batch if sketch else max(1, round(recipe.batch * recipe.anchored_share))
        chosen = torch.randint(len(self.photos), (count,))
        batch = {"chosen": chosen, "pixels": self.photos.raw(chosen), "sketch": sketch}
        if sketch or step % MAPPING_EVERY == 0:
            batch["transported"] = torch.randperm(len(self.codes))[: recipe.transport_batch]
        return batch | {"teach": step >= self.sketch_steps + recipe.critic_warmup}

    def updates(self, batch: Batch) -> Iterator[Update]:
        if "transported" in batch:
            codes = self.codes[batch["transported"]]
            yield Update("mapping", {"transport": transport_loss(self.model.mapping(self.noise(len(codes))), codes)})
        if batch["sketch"]:
            yield self._sketch(batch["chosen"], from_pixels(batch["pixels"]))
        else:
            yield from self._refine(batch["chosen"], from_pixels(batch["pixels"]), batch["teach"])

    def _sketch(self, chosen: Tensor, real: Tensor) -> Update:
        fake, matte = self._paint(self.codes[chosen])
        error = fake - real
        pixels = self.recipe.pixel_weight * (error.abs().mean() + 2 * error.square().mean())
        return Update("sketch", {"pixels": pixels, "matte": self.recipe.matte_weight * matte_loss(matte, real)})

    def _refine(self, chosen: Tensor, real: Tensor, teach: bool) -> Iterator[Update]:
        recipe, count = self.recipe, len(chosen)
        with torch.no_grad():
            samples = self.model.mapping(self.noise(max(recipe.batch, NEIGHBOUR_SAMPLES))).float()
            # Each code slides towards f's nearest sample, so that what photos teach holds where f lands too.
            nearest = samples[torch.cdist(self.codes[chosen], samples).argmin(1)]
            codes = self.codes[chosen].lerp(nearest, recipe.code_slide * torch.rand(count, 1, device=nearest.device))
            w = torch.cat([codes, samples[: recipe.batch - count]])
        fake, matte = self._paint(w)
        anchored = torch.arange(len(w), device=w.device) < count
        # A shift moves the backbone's stride grid, so that g cannot paint to it.
        move, view = shifts(fake, max(1, real.shape[-1] // 32)), random_views(fake, recipe.zoom)
        moved_real, moved_fake, condition = move(real), move(fake), self._condition(w, anchored)
        real_maps, fake_maps = self._features(view(moved_real)), self._features(view(moved_fake))
        moved_fake = moved_fake.clamp(-1, 1)
        if teach or not self.inherited:
            plain = plainness(real)
            pairs = [(fake_maps[level][:count], real_maps[level]) for level in range(len(self.backbone.channels))]
            pointwise = torch.stack([distances(*pair) for pair in pairs]).sum(0)
            textures = torch.stack([distances(*pair, TEXTURE_CELLS) for pair in pairs]).sum(0)
            pixels = distances(fake[:count], real, COLOUR_CELLS).lerp(distances(fake[:count], real), plain)
            losses = {
                "pixels": recipe.pixel_weight * pixels.mean(),
                "ripple": recipe.ripple_weight * ripple(fake).mean(),
                "matte": recipe.matte_weight * matte_loss(matte, real),
                "perceptual": recipe.perceptual_weight * (plain * pointwise).mean(),
                "texture": recipe.texture_weight * textures.mean(),
            }
            if teach:
                verdicts = self.critic(fake_maps, condition)
                losses["adversarial"] = recipe.adversarial_weight * torch.stack([*map(generator_loss, verdicts)]).mean()
                losses["grain"] = recipe.grain_weight * generator_loss(self.grain(moved_fake, condition))
            yield Update("synthesis", losses, self.variety(fake[count:], real))
        both = [torch.cat([a, b.detach()]) for a, b in zip(real_maps, fake_maps, strict=True)]
        decoys = anchored[
            torch.rand(len(w), device=w.device).argsort()[:count]
        ]  # for the real photos, so that the flag gives nothing away
        conditions = torch.cat([self._condition(w[:count], decoys), condition])
        verdicts = self.critic(both, conditions)
        yield Update("critic", {f"level{i}": critic_loss(x[:count], x[count:]) for i, x in enumerate(verdicts)})
        verdict = self.grain(torch.cat([moved_real, moved_fake.detach()]), conditions)
        yield Update("grain", {"adversarial": critic_loss(verdict[:count], verdict[count:])})

    def _condition(self, w: Tensor, anchored: Tensor) -> Tensor:
        return torch.cat([F.normalize(w[:, : self.condition_dim - 1]), anchored[:, None] * 2.0 - 1], 1)

    def _paint(self, w: Tensor) -> tuple[Tensor, Tensor]:
        return self.model.synthesis.paint(w + self.recipe.code_noise * torch.randn_like(w))

    def _maps(self, images: Tensor) -> list[Tensor]:
        return self.backbone(images) + (self.transformer(images) if self.transformer else [])

    def _features(self, images: Tensor) -> list[Tensor]:
        levels = zip(self._maps(images), self.feature_mean.split(self.channels), self.feature_spread, strict=True)
        return [(level - mean.to(level.dtype)) / spread for level, mean, spread in levels]


def transport_loss(samples: Tensor, targets: Tensor) -> Tensor:
    """The mean distance under a nearly best one-to-one pairing. Unsquared, it leaves few samples between clusters."""
    samples = samples.float()
    with torch.no_grad(), in_float32():
        costs = torch.cdist(samples, targets)
        costs = costs - costs.amin(1, keepdim=True)
        plan = ((costs.amin(0) - costs) / BLUR).exp()
        for _ in range(SHARPENINGS):  # Sinkhorn's balancing, at half the blur each time
            plan, prices = plan.clamp(min=1e-12).square(), plan.new_ones(len(targets))
            for _ in range(BALANCINGS):
                prices = (plan.T @ (shares := (plan @ prices).reciprocal())).reciprocal()
            plan = shares[:, None] * plan * prices
    return (samples - targets[plan.argmax(1)]).norm(dim=1).mean()


def plainness(photos: Tensor) -> Tensor:
    """Near 1 for plain cloth, and near 0 for prints and stripes, which a loss on each pixel would turn grey."""
    grey = photos.mean(1, keepdim=True)
    contrast = (grey - F.avg_pool2d(grey, 5, 1, 2, count_include_pad=False)).abs()
    inside = F.avg_pool2d((photos.amin(1, keepdim=True) < 0.96).float(), 7, 1, 3) > 0.8
    return 1 / (1 + ((contrast * inside).sum((1, 2, 3)) / (inside.sum((1, 2, 3)) + 1) / PATTERNED) ** 3)


def distances(made: Tensor, real: Tensor, cells: int | None = None) -> Tensor:
    """The L1 distance of each pair; with `cells`, of their means on a grid, whatever a pattern's phase."""
    error = made - real if cells is None else F.adaptive_avg_pool2d(made - real, cells)
    return error.abs().mean((1, 2, 3)).float()


def matte_loss(matte: Tensor, real: Tensor) -> Tensor:
    """Keeps the matte shut on the ground and open on the garment, with a margin. Pixel losses barely see a halo.

    The first mattes belong to the `real` photos. The rest have no photo, and need only be sure of their own outline.
    """
    if not matte.numel():
        return matte.sum()
    darkest = real.amin(1, keepdim=True)
    own = matte[len(real) :]
    regions = torch.cat([darkest > 0.96, own < 0]), torch.cat([darkest < 0.88, own > 0])
    ground, garment = ((F.avg_pool2d(region.float(), 3, 1, 1, count_include_pad=False) > 0.95) for region in regions)
    return (F.relu(2 + matte) * ground + F.relu(2 - matte) * garment).mean()
