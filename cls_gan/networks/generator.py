"""What both designs of the generator share: G(x, l) = T(E_c(x), l - E_a(x))."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cls_gan.networks.config import Shortcuts


class Edited(NamedTuple):
    pictures: Tensor
    detail: Tensor  # (batch, 1, height, width): the factor for detail that is finer than these pixels


class LabelSlices(NamedTuple):
    """Along `axis`, a weight has `before` other entries and then `copies` runs of one entry an attribute."""

    axis: int
    before: int = 0
    copies: int = 1


class Generator(nn.Module):
    """`content` is a list of batches, the pictures first, so that many edits can share one pass of the encoder."""

    attribute_encoder: nn.Module

    def encode(self, pictures: Tensor, fresh_noise: bool = False) -> list[Tensor]:
        """E_c. In a design that has noise, every picture gets the same, unless it is to be fresh."""
        raise NotImplementedError

    def attribute_logits(self, content: list[Tensor]) -> Tensor:
        """E_a, before its sigmoid or softmax."""
        raise NotImplementedError

    def decode(self, content: list[Tensor], difference: Tensor) -> Edited:
        """T, for one difference label a picture."""
        raise NotImplementedError

    def label_slices(self) -> dict[str, LabelSlices]:
        """The weights whose shape depends on the number of attributes."""
        raise NotImplementedError


class Mix(nn.Module):
    """Eq. 2: a block's output is alpha·shortcut + (1 - alpha)·branch, with alpha learned for each channel."""

    def __init__(self, width: int, shortcuts: Shortcuts) -> None:
        super().__init__()
        self.shortcuts = shortcuts
        if shortcuts == "weighted":
            self.alpha = nn.Parameter(torch.rand(width, 1, 1))

    def forward(self, shortcut: Tensor, branch: Tensor) -> Tensor:
        if self.shortcuts == "weighted":
            return branch.lerp(shortcut.to(branch.dtype), self.alpha.to(branch.dtype))
        return shortcut + branch if self.shortcuts == "plain" else branch
