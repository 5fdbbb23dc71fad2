"""What both ways of training a StyleGAN share."""

from collections.abc import Callable
from copy import deepcopy

import torch
from PIL import Image

from bc_gan.data.outfits import Garments
from bc_gan.stylegan import StyleGAN
from bc_gan.training.recipes import StyleGANRecipe
from gan_kit.hub import HubModel
from gan_kit.images import contact_sheet
from gan_kit.tensors import to_images
from gan_kit.training.optimizers import update_average
from gan_kit.training.stage import Stage


class StyleGANStage(Stage):
    """`package` turns the averaged StyleGAN into the model that the run delivers."""

    name = "stylegan"

    def __init__(
        self, model: StyleGAN, photos: Garments, recipe: StyleGANRecipe, package: Callable[[StyleGAN, int], HubModel]
    ) -> None:
        super().__init__()
        self.model, self.average = model, deepcopy(model).requires_grad_(False)
        self.photos, self.recipe, self.package, self.steps = photos, recipe, package, recipe.steps
        self.inherited: int = model.about.get("steps", 0)  # what `--init` brought along

    def settle(self, step: int) -> None:
        update_average(self.average, self.model, step, self.recipe.average_steps)

    def noise(self, count: int) -> torch.Tensor:
        return torch.randn(count, self.model.config.z_dim, device=self.model.device)

    @staticmethod
    @torch.no_grad()
    def variety(samples: torch.Tensor, real: torch.Tensor) -> dict[str, torch.Tensor]:
        """How much the samples differ from each other, as a share of how much photos do. A collapse takes it to 0."""
        made, photos = ((pictures - pictures.mean(0)).square().mean().sqrt() for pictures in (samples, real))
        return {"variety": made / (photos + 1e-6)} if min(len(samples), len(real)) > 1 else {}

    def preview(self) -> Image.Image:
        return contact_sheet([to_images(self.average(self.noise(10))) for _ in range(5)])

    def export(self, step: int) -> HubModel:
        stylegan = deepcopy(self.average)
        stylegan.about["steps"] = self.inherited + step
        return self.package(stylegan, step)
