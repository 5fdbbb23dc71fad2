"""What all ways of training share: the averaged generator, the schedule, previews and the exported model."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from cls_gan.data.labelled import Labelled
from cls_gan.model import ClsGAN
from cls_gan.training.recipes import Recipe
from gan_kit.images import contact_sheet
from gan_kit.tensors import to_images
from gan_kit.training.optimizers import update_average
from gan_kit.training.stage import Stage

PREVIEW_ROWS, PREVIEW_COLUMNS = 6, 13
LOWEST_RATE = 0.1


class EditStage(Stage):
    """`about` gives the facts that the model carries after so many steps. `inherited` says that it is not new."""

    name = "clsgan"

    def __init__(
        self, model: ClsGAN, photos: Labelled, recipe: Recipe, about: Callable[[int], dict[str, Any]], inherited: bool
    ) -> None:
        super().__init__()
        self.config, self.attributes = model.config, model.config.attributes
        self.photos, self.recipe, self.steps = photos, recipe, recipe.steps
        self.about, self.inherited = about, inherited
        self.generator = model.generator
        self.average = copy.deepcopy(model.generator).requires_grad_(False)

    @property
    def device(self) -> torch.device:
        return next(self.generator.parameters()).device

    def decoder(self) -> nn.Module:
        return nn.ModuleList(part for name, part in self.generator.named_children() if "encoder" not in name)

    def _decode(self, content: list[Tensor], differences: Tensor) -> Tensor:
        return self.generator.decode(content, differences).pictures

    def rate_factor(self, phase: str, step: int) -> float:
        left = (self.recipe.decay_until - step) / (self.recipe.decay_until - self.recipe.decay_from)
        return min(1.0, max(LOWEST_RATE, left))

    def settle(self, step: int) -> None:
        update_average(self.average, self.generator, step, self.recipe.average_steps)

    def preview(self) -> Image.Image:
        """A row for each of a few photos: itself, then each attribute flipped, or each domain."""
        rows, which = [], torch.arange(min(PREVIEW_COLUMNS, len(self.attributes.names)))
        for index in torch.randperm(len(self.photos))[:PREVIEW_ROWS, None]:
            picture, labels = self.photos.take(index, self.device), self.photos.labels[index].repeat(len(which), 1)
            targets = self.attributes.flipped(labels & (not self.attributes.domains), which)
            difference = (targets.float() - labels.float()).to(self.device)
            edited = self.average.decode(self.average.encode(picture), difference).pictures
            rows.append(to_images(torch.cat([picture, edited])))
        return contact_sheet(rows)

    def export(self, step: int) -> ClsGAN:
        model = ClsGAN(self.config)
        model.generator.load_state_dict(self.average.state_dict())
        model.about = self.about(step)
        return model
