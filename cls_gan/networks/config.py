"""The shape of the generator."""

from dataclasses import dataclass
from typing import Literal

Shortcuts = Literal["weighted", "plain", "none"]


@dataclass(frozen=True)
class NetworkConfig:
    design: Literal["residual", "paper"] = "residual"
    encoder_widths: tuple[int, ...] = (64, 128, 256)  # from fine to coarse
    decoder_widths: tuple[int, ...] = (192, 128, 64, 32)  # from coarse to fine
    decoder_blocks: tuple[int, ...] = (2, 2, 1, 1)  # at each of those widths
    attribute_width: int = 128
    shortcuts: Shortcuts = "weighted"  # Tr-resnet's; `plain` is the ablation ClsGAN-conv-res and `none` ClsGAN-conv

    def __post_init__(self) -> None:
        levels = len(self.encoder_widths) + (1 if self.design == "residual" else -1)
        if levels < 2 or not len(self.decoder_widths) == len(self.decoder_blocks) == levels:
            raise ValueError(f"these encoder_widths need {max(2, levels)} decoder_widths and as many decoder_blocks")
        if min(*self.encoder_widths, *self.decoder_widths, *self.decoder_blocks, self.attribute_width) < 1:
            raise ValueError("widths and counts of blocks must be above 0")
        if self.design == "paper" and self.decoder_widths[0] != self.encoder_widths[-2]:
            raise ValueError("the skip needs the first of decoder_widths to equal the last but one of encoder_widths")

    @property
    def stride(self) -> int:
        """A picture's sides are multiples of this."""
        return int(2 ** (len(self.encoder_widths) + (1 if self.design == "residual" else -1)))
