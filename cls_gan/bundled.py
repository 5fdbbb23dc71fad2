"""Which bundled model a request is for."""

from collections.abc import Sequence

from cls_gan.config import ClsGANConfig
from cls_gan.model import ClsGAN
from gan_kit.hub import read_config
from gan_kit.settings import from_plain

BUNDLED = ("celeba", "seasons", "paintings")


def bundled_for(names: Sequence[str]) -> str:
    """The bundled model that has all of these attributes."""
    models = {m: from_plain(ClsGANConfig, read_config(ClsGAN.locate(m))["config"]).attributes for m in BUNDLED}
    owners: dict[str, str] = {}
    for name in names:
        if not (owner := next((model for model, attributes in models.items() if attributes.knows(name)), None)):
            choices = "; ".join(f"{', '.join(attributes.names)} ({model})" for model, attributes in models.items())
            raise ValueError(f"unknown attribute {name!r}; choose from {choices}")
        owners.setdefault(owner, name)
    if len(owners) > 1:
        parts = " and ".join(f"{name} is in {model}" for model, name in owners.items())
        raise ValueError(f"one edit uses one model, but {parts}: make one edit, then edit its result")
    return next(iter(owners), BUNDLED[0])
