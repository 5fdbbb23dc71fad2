"""Everything that a saved ClsGAN needs besides its weights."""

from dataclasses import dataclass, field
from typing import Literal

from cls_gan.attributes import Attributes
from cls_gan.networks.config import NetworkConfig
from gan_kit.settings import require_positive

Subject = Literal["faces", "scenes"]


@dataclass(frozen=True)
class ClsGANConfig:
    attributes: Attributes
    subject: Subject = "faces"  # faces are found and aligned; a scene is edited whole
    size: int = 128  # the side of the training pictures
    gain: float = 1.0  # multiplies the difference label
    network: NetworkConfig = field(default_factory=NetworkConfig)

    def __post_init__(self) -> None:
        require_positive(self, "size", "gain")
        if self.size % self.network.stride:
            raise ValueError(f"size must be a multiple of {self.network.stride} for this network, got {self.size}")
