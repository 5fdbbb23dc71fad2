"""The quick recipe: the critic looks through small windows at the place that each edit should change."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Optimizer

from cls_gan.training import window_losses as losses
from cls_gan.training.edit_stage import EditStage
from cls_gan.training.edits import EditSampler
from cls_gan.training.feature_critic import FeatureCritic
from cls_gan.training.regions import fitted_regions, random_windows, through
from gan_kit.backbones import FeatureMaps, TokenMaps
from gan_kit.training.optimizers import for_bounded, muon_and_adam
from gan_kit.training.stage import Batch, Update

LEAST_PUSH = 0.4  # of a flip, where E_a already disagrees with the label
READING_DRIFT = 50.0  # per flip, since it is a mean over all attributes
CRITIC_MOMENTUM = 0.8
LEAST_EMPHASIS = 0.1  # an attribute is practised by its share of misses, plus this
EMPHASIS_STEPS = 16  # how often those shares are read back, since that makes the host wait for a GPU


class WindowStage(EditStage):
    compilable = ("_maps", "critic", "_decode")
    misses: Tensor
    emphasis: Tensor
    practice: Tensor

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        count, windows = len(self.attributes.names), self.recipe.windows
        self.features = FeatureMaps(windows.backbone)
        self.transformer = TokenMaps(windows.transformer, windows.transformer_size) if windows.transformer else None
        channels = self.features.channels + (self.transformer.channels if self.transformer else [])
        self.critic = FeatureCritic(channels, self.recipe.critic_widths, count, self.config.subject == "faces")
        self.sampler = EditSampler(self.attributes, self.photos, windows)
        self.register_buffer("misses", torch.ones(count))
        self.register_buffer("emphasis", torch.ones(count))
        self.register_buffer("practice", self.sampler.practice, persistent=False)
        self._emphasis_on_host: Tensor | None = None

    def optimizers(self) -> dict[str, list[Optimizer]]:
        recipe = self.recipe
        return {
            "generator": muon_and_adam(self.decoder(), recipe.rate, 0.5),
            "attributes": muon_and_adam(self.generator.attribute_encoder, recipe.windows.attribute_rate, 0.9),
            "critic": for_bounded(self.critic, recipe.critic_rate, CRITIC_MOMENTUM, CRITIC_MOMENTUM),
        }

    def begin(self) -> None:
        own, pixels = self.recipe.windows, self.photos.raw(torch.randint(len(self.photos), (128,))).to(self.device)
        regions = self.sampler.regions.mean(0).expand(len(pixels), -1, -1).to(self.device)
        windows = random_windows(regions, own.smallest, own.side)
        self.critic.adapt(self._maps(through(windows, self.photos.jittered(pixels, self.recipe.crop))))

    def draw(self, step: int) -> Batch:
        plan = self.sampler.plan(self.recipe.batch, self._emphasis(step))
        batch = {name: getattr(plan, name).float() for name in ("labels", "targets", "shown", "regions")}
        batch |= {"sources": self.photos.raw(plan.sources), "examples": self.photos.raw(plan.examples)}
        return batch | {"teach": step >= self.recipe.critic_warmup}

    def updates(self, batch: Batch) -> Iterator[Update]:
        recipe, own, count = self.recipe, self.recipe.windows, self.recipe.batch
        labels, targets, shown, regions = (batch[name] for name in ("labels", "targets", "shown", "regions"))
        content = self.generator.encode(self.photos.jittered(batch["sources"], recipe.crop), fresh_noise=True)
        logits, truth = self.generator.attribute_logits(content), labels[: len(content[0])]
        accuracy = (self.attributes.verdicts(logits) == truth).float().mean()
        yield Update(
            "attributes",
            {"labels": losses.estimate_loss(logits, truth, self.attributes.domains)},
            {"accuracy": accuracy},
        )

        # The edits, and after them the first photo's reconstruction by l - E_a(x).
        teaching, flips = batch["teach"], targets - labels
        rows, changed = torch.arange(count + 1, device=self.device) % len(logits), flips.abs()
        estimates = self.attributes.probabilities(logits.detach())[rows]
        pushes = self.attributes.difference(targets.where(changed > 0, torch.nan), estimates[:-1])
        pushes = torch.where(changed > 0, flips * pushes.abs().clamp(min=LEAST_PUSH), pushes)
        with torch.set_grad_enabled(teaching):
            differences = torch.cat([pushes, labels[:1] - estimates[:1]])
            made = self._decode([part[rows] for part in content], differences)
        fakes, sources = made[:-1], content[0][rows[:-1]]
        regions = fitted_regions(regions, sources)
        windows = random_windows(regions, own.smallest, own.side)

        # Three views of each edit through one window: a real example of its target, its source, and the edit itself.
        real = torch.cat([self.photos.jittered(batch["examples"], recipe.crop), sources])
        real_maps = self._maps(through(windows.repeat(2, 1, 1, 1), real))
        taught = losses.taught_within(fakes, regions).clamp(-1, 1)
        fake_maps = self._maps(through(windows, taught))
        asked = flips.relu() if self.attributes.domains else flips
        maps = [torch.cat([reals, edits.detach()]) for reals, edits in zip(real_maps, fake_maps, strict=True)]
        before = self.critic(maps, windows.repeat(3, 1, 1, 1), asked.repeat(3, 1))
        weights = losses.patch_weights(
            through(windows, (fakes.detach() - sources).abs()), through(windows, regions[:, None]), before.patches
        )
        yield Update("critic", losses.critic_losses(recipe, before, weights, torch.cat([shown, labels]), changed))

        if teaching:
            verdicts = self.critic(fake_maps, windows, asked)
            boldness = (flips * self.practice).amax(1, keepdim=True).clamp(min=1)
            terms = losses.edit_losses(
                recipe, verdicts, weights, targets, changed, before.classes.detach().chunk(3)[1], boldness
            )
            if own.reading_weight:
                read = self.generator.attribute_logits(self.generator.encode(taught, fresh_noise=True))
                wrong, moved = losses.label_losses(read, logits.detach()[rows[:-1]], targets, changed, boldness)
                terms |= {"read": own.reading_weight * wrong, "read_drift": READING_DRIFT * own.reading_weight * moved}
            terms |= losses.restraint_losses(own, fakes, sources, regions)
            terms["reconstruction"] = recipe.reconstruction_weight * (made[-1] - sources[0]).abs().mean()
            if own.content_weight:
                terms["content"] = (
                    own.content_weight * (1 - F.cosine_similarity(fake_maps[-1], real_maps[-1][count:])).mean()
                )
            if own.style_weight:
                examples = self.critic.whitened([level[:count] for level in real_maps])
                terms["style"] = own.style_weight * losses.style_loss(self.critic.whitened(fake_maps), examples)
            missed = ((verdicts.classes[:, 1:] > 0) != targets) * changed
            self.misses += 0.02 * (missed.sum(0) - changed.sum(0) * self.misses) * (16 / max(16, count))
            yield Update("generator", terms, {"missed": missed.sum() / changed.sum()})

    def _maps(self, pictures: Tensor) -> list[Tensor]:
        return self.features(pictures) + (self.transformer(pictures) if self.transformer else [])

    def _emphasis(self, step: int) -> Tensor:
        if due := step % EMPHASIS_STEPS == 0:
            self.emphasis.copy_(self.misses + LEAST_EMPHASIS)
        if due or self._emphasis_on_host is None:
            self._emphasis_on_host = self.emphasis.cpu()
        return self._emphasis_on_host
