"""Model cards, written from the facts that a model carries in `about`."""

from collections.abc import Mapping
from typing import Any

from bc_gan.directions import Direction
from gan_kit.cards import model_card

GARMENTS = {"upper-to-lower": ("top", "bottoms"), "lower-to-upper": ("bottom", "tops")}
LIMITS = """\
- It draws the kinds of garment that it was trained on, as {size} px ideas and not as product photos.
- It expects one garment, laid flat or on an invisible mannequin, on a plain backdrop.
- It does not find clothes on a person.
- A score compares a pair with random pairings under one catalogue's taste. It is no verdict on style."""


def bcgan_card(direction: Direction, size: int, about: Mapping[str, Any]) -> str:
    given, made = GARMENTS[direction]
    return model_card(
        f"BC-GAN, {direction}",
        f"Give it a {given} and it draws {made} that go with it, at {size} px.",
        f'from bc_gan import BCGAN\n\nmodel = BCGAN.from_pretrained("path/to/this/folder")\n'
        f'matches = model.generate("{given}.jpg", n=8)',
        LIMITS.format(size=size),
        ["bc-gan", "fashion"],
        about,
    )


def stylegan_card(size: int, about: Mapping[str, Any]) -> str:
    return model_card(
        "StyleGAN for garments",
        f"It draws one side of an outfit at {size} px. BC-GAN builds on it: `bc-gan train --stylegan FOLDER`.",
        'import torch\nfrom bc_gan import StyleGAN\n\nmodel = StyleGAN.from_pretrained("path/to/this/folder")\n'
        "pictures = model(torch.randn(8, model.config.z_dim))  # in [-1, 1]",
        "- It draws the kinds of garment that it was trained on, and takes no input but noise.",
        ["stylegan2", "fashion"],
        about,
    )
