"""BC-GAN: give it a top and get bottoms that go with it, or the reverse."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bc_gan.model import BCGAN, Match, Ranked
    from bc_gan.network import BCGANConfig
    from bc_gan.stylegan import StyleGAN

__all__ = ["BCGAN", "BCGANConfig", "Match", "Ranked", "StyleGAN"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `bc-gan --help` needs no torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("bc_gan.stylegan" if name == "StyleGAN" else "bc_gan.model"), name)
