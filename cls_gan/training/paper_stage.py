"""Training as published: WGAN-GP, with the adversarial classifier on the critic's trunk."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from cls_gan.training.edit_stage import EditStage
from cls_gan.training.losses import classifier_loss, continuity_loss, edit_class_loss, gradient_penalties
from gan_kit.devices import full_range
from gan_kit.training.stage import Batch, Update

SLOPE = 0.01
CRITIC_WEIGHT, CRITIC_PENALTY = 4.0, 10.0
CLASSIFIER_WEIGHT, CLASSIFIER_PENALTY = 3.0, 30.0


class PixelCritic(nn.Module):
    """One trunk of stride-2 convolutions; D's patch head and C's 1 + n logits."""

    def __init__(self, widths: tuple[int, ...], size: int, attributes: int) -> None:
        super().__init__()
        if size >> len(widths) < 1:
            raise ValueError(f"{len(widths)} critic_widths are too many for pictures of {size} px")
        layers = ((nn.Conv2d(a, b, 4, 2, 1), nn.LeakyReLU(SLOPE, True)) for a, b in pairwise((3, *widths)))
        self.trunk = nn.Sequential(*(module for layer in layers for module in layer))
        self.patches = nn.Conv2d(widths[-1], 1, 3, 1, 1, bias=False)
        self.classes = nn.Conv2d(widths[-1], 1 + attributes, size >> len(widths), bias=False)
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        x = self.trunk(pictures)
        return self.patches(x).float(), self.classes(x).flatten(1).float()

    def slopes(self, pictures: Tensor, heads: int) -> tuple[Tensor, ...]:
        """The gradient of D's summed output by the pictures; for 2 `heads`, then that of C's.

        The trunk is linear but for which units are on, so this is one transposed pass. Training through it takes
        no second derivative, whose convolutions are far slower.
        """
        levels = [pictures]
        with torch.no_grad():
            for layer in self.trunk:
                levels.append(layer(levels[-1]))
        top = levels[-1]
        back = [
            F.conv_transpose2d(top.new_ones(head(top).shape), head.weight, padding=padding)
            for head, padding in ((self.patches, 1), (self.classes, 0))[:heads]
        ]
        x = torch.cat(back).contiguous(memory_format=torch.channels_last)
        for index in reversed(range(0, len(self.trunk), 2)):
            gates = (levels[index + 2] > 0).to(x.dtype).clamp_(min=SLOPE)
            x = F.conv_transpose2d(
                (x.unflatten(0, (heads, -1)) * gates).flatten(0, 1).contiguous(memory_format=torch.channels_last),
                self.trunk[index].weight,  # type: ignore[arg-type]
                stride=2,
                padding=1,
                output_padding=levels[index].shape[2] % 2,
            )
        return x.float().chunk(heads)


class PaperStage(EditStage):
    """A step is one cycle: `critic_steps` updates of D and C, then one of the generator."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        side = self.config.size if self.config.subject == "faces" else self.recipe.crop
        self.critic = PixelCritic(self.recipe.critic_widths, side, len(self.attributes.names))

    def optimizers(self) -> dict[str, list[Optimizer]]:
        trained = [parameter for parameter in self.generator.parameters() if parameter.requires_grad]
        return {
            "generator": [Adam(trained, self.recipe.rate, (0.5, 0.999), fused=True)],
            "critic": [Adam(self.critic.parameters(), self.recipe.critic_rate, (0.5, 0.999), fused=True)],
        }

    def draw(self, step: int) -> Batch:
        chosen = torch.randint(len(self.photos), (self.recipe.critic_steps * self.recipe.batch,))
        teach = not self.inherited or step >= self.recipe.critic_warmup
        return {"pixels": self.photos.raw(chosen), "labels": self.photos.labels[chosen].float(), "teach": teach}

    def updates(self, batch: Batch) -> Iterator[Update]:
        recipe, generator, teaching = self.recipe, self.generator, batch["teach"]
        turns = zip(batch["pixels"].split(recipe.batch), batch["labels"].split(recipe.batch), strict=True)
        for turn, (pixels, labels) in enumerate(turns, 1):
            real = self.photos.jittered(pixels, recipe.crop)
            targets = labels.roll(1, 0)  # the batch's labels, shuffled
            with torch.set_grad_enabled(teaching and turn == recipe.critic_steps):  # the last fakes serve twice
                content = generator.encode(real)
                estimates = self.attributes.probabilities(generator.attribute_logits(content))
                fake = generator.decode(content, targets - estimates.detach()).pictures
            yield Update("critic", self._critic_losses(real, fake.detach(), labels))
        if teaching:
            patches, classes = self.critic(fake)
            rebuilt = generator.decode(content, labels - estimates.detach()).pictures
            losses = {
                "adversarial": -patches.mean(),
                "labels": recipe.class_weight * edit_class_loss(classes, targets, recipe.adversarial_classifier),
                "reconstruction": recipe.reconstruction_weight * (rebuilt - real).abs().mean(),
                "continuity": continuity_loss(estimates, labels),
            }
            yield Update("generator", losses)

    def _critic_losses(self, real: Tensor, fake: Tensor, labels: Tensor) -> dict[str, Tensor]:
        adversarial = self.recipe.adversarial_classifier
        patches, classes = (output.chunk(2) for output in self.critic(torch.cat([real, fake])))
        with full_range(self.device):
            penalties = gradient_penalties(lambda pictures: self.critic.slopes(pictures, 1 + adversarial), real, fake)
        losses = {
            "wasserstein": CRITIC_WEIGHT * (patches[1].mean() - patches[0].mean()),
            "penalty": CRITIC_WEIGHT * CRITIC_PENALTY * penalties[0],
            "labels": CLASSIFIER_WEIGHT * classifier_loss(classes[0], classes[1], labels, adversarial),
        }
        return losses | (
            {"class_penalty": CLASSIFIER_WEIGHT * CLASSIFIER_PENALTY * penalties[1]} if adversarial else {}
        )
