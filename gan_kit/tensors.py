"""Pictures as tensors. Everywhere in Makeover they are (batch, 3, height, width) floats in [-1, 1]."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def to_tensor(pictures: Sequence[Image.Image] | np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """Equally sized RGB pictures, or their uint8 array (batch, height, width, 3), as a channels-last batch."""
    return torch.from_numpy(np.array(pictures)).to(device).permute(0, 3, 1, 2) / 127.5 - 1


def to_images(batch: Tensor) -> list[Image.Image]:
    pixels = (batch.detach().float() * 127.5 + 128).clamp_(0, 255).byte().permute(0, 2, 3, 1).contiguous()
    return [Image.fromarray(array) for array in pixels.cpu().numpy()]
