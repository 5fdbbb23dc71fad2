"""BC-GAN's networks as one module: frozen f and g, the encoder e, the scorer and the guide."""

from dataclasses import dataclass, field
from typing import Literal

from torch import Tensor

from bc_gan.descriptor import Look
from bc_gan.directions import Direction
from bc_gan.encoders import ImageEncoder, LatentEncoder
from bc_gan.guide import Guide
from bc_gan.scorer import Scorer
from bc_gan.stylegan import StyleGAN, StyleGANConfig
from gan_kit.hub import HubModel
from gan_kit.settings import require_positive


@dataclass(frozen=True)
class BCGANConfig:
    direction: Direction = "upper-to-lower"
    stylegan: StyleGANConfig = field(default_factory=StyleGANConfig)
    flow: Literal["latent", "image"] = "latent"
    encoder_widths: tuple[int, ...] = (16, 32, 64, 128)  # image flow: each stage's channels,
    encoder_units: tuple[int, ...] = (1, 1, 1, 1)  # and its number of units
    look_dim: int = 32
    width: int = 256  # of the perceptrons
    categories: tuple[str, ...] = ()  # those that `generate` can be steered to; training takes them from the data

    def __post_init__(self) -> None:
        require_positive(self, "look_dim", "width")
        if not self.encoder_widths or len(self.encoder_widths) != len(self.encoder_units):
            raise ValueError("encoder_widths and encoder_units each need one number a stage")


class BCGANNetwork(HubModel):
    config: BCGANConfig

    def __init__(self, config: BCGANConfig) -> None:
        super().__init__(config)
        shape = config.stylegan
        self.stylegan = StyleGAN(shape).requires_grad_(False)
        self.encoder = (
            LatentEncoder(config.look_dim, shape.z_dim, shape.w_dim, config.width)
            if config.flow == "latent"
            else ImageEncoder(config.encoder_widths, config.encoder_units, shape.w_dim)
        )
        self.given_look, self.made_look = Look(config.look_dim), Look(config.look_dim)
        self.scorer = Scorer(config.look_dim)
        self.guide = Guide(shape.w_dim, config.width, config.look_dim, len(config.categories) + 1)

    def encode(self, given: Tensor, z: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The style embeddings before and after e: f(z), and that of the match.

        `given` is one garment or one for each z: as looks in the latent flow, as pictures in the image flow.
        """
        original = self.stylegan.mapping(z)
        if self.config.flow == "latent":
            return original, self.stylegan.mapping(z + self.encoder(given, z, original))
        sample = self.stylegan.synthesis(original, noise)
        return original, self.encoder(given.expand_as(sample), sample)
