"""ClsGAN: give it a portrait and change named attributes, or a landscape and change its season or painter."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cls_gan.attributes import Attributes
    from cls_gan.config import ClsGANConfig
    from cls_gan.detection import Face, NoFaceError
    from cls_gan.model import ClsGAN

__all__ = ["Attributes", "ClsGAN", "ClsGANConfig", "Face", "NoFaceError"]
_HOMES = dict(zip(__all__, ("attributes", "model", "config", "detection", "detection"), strict=True))


def __getattr__(name: str) -> Any:
    """Import on first use, so that `cls-gan --help` needs no torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"cls_gan.{_HOMES[name]}"), name)
