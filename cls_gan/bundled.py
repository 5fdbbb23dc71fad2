"""Which bundled model a request is for."""

from collections.abc import Sequence

from cls_gan.config import ClsGANConfig
from cls_gan.model import ClsGAN
from gan_kit.hub import read_config
from gan_kit.settings import from_plain

BUNDLED = ("celeba", "seasons", "paintings")


def bundled_for(names: Sequence[str]) -> str:
    """The first bundled model that has the first of these attributes."""
    choices = []
    for model in BUNDLED:
        attributes = from_plain(ClsGANConfig, read_config(ClsGAN.locate(model))["config"]).attributes
        if not names or attributes.find(names[0]) is not None:
            return model
        choices.append(f"{', '.join(attributes.names)} ({model})")
    raise ValueError(f"unknown attribute {names[0]!r}; choose from {'; '.join(choices)}")
