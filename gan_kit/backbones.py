"""Frozen pretrained networks from timm, taking pictures in [-1, 1].

A name with a weights tag (`resnet18.tv_in1k`) is downloaded; a bare architecture (`resnet18`) stays untrained.
"""

from pickle import UnpicklingError
from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse


class _Frozen(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__()
        try:
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                network: Any = timm.create_model(name, pretrained="." in name, **options).eval()
        except RuntimeError as error:
            raise ValueError(f"cannot build the timm network {name}: {error}") from error
        for key in ("mean", "std"):
            self.register_buffer(key, torch.tensor(network.pretrained_cfg[key]).view(3, 1, 1))
        if any(isinstance(module, nn.BatchNorm2d) for module in network.modules()):
            network = fuse(network, inplace=True)
        self.network = network.requires_grad_(False).to(memory_format=torch.channels_last)

    def _normalised(self, images: Tensor) -> Tensor:
        images = torch.addcmul((0.5 - self.mean) / self.std, images, 0.5 / self.std)
        return images.contiguous(memory_format=torch.channels_last)


class FeatureMaps(_Frozen):
    """A convolutional network's maps at strides 4, 8 and 16."""

    def __init__(self, name: str) -> None:
        super().__init__(name, features_only=True, out_indices=(1, 2, 3))
        self.channels = [level.shape[1] for level in self(torch.zeros(1, 3, 32, 32))]

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.network(self._normalised(images)))


class TokenMaps(_Frozen):
    """A vision transformer's tokens as maps, after each third of its blocks, from a resize to `size`."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, num_classes=0, img_size=size)
        self.size, self.channels = size, [self.network.embed_dim] * 3
        self.taps = [len(self.network.blocks) * third // 3 - 1 for third in (1, 2, 3)]

    def forward(self, images: Tensor) -> list[Tensor]:
        images = self._normalised(F.interpolate(images, self.size, mode="bilinear"))
        maps = self.network.forward_intermediates(
            images, self.taps, norm=True, output_fmt="NLC", intermediates_only=True
        )
        return [level.unflatten(1, self.network.patch_embed.grid_size).movedim(3, 1) for level in maps]


class PooledFeatures(_Frozen):
    """One vector a picture, from a bicubic resize to `size`."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, num_classes=0, **({"img_size": size} if name.startswith("vit") else {}))
        self.size = size

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2:] != (self.size, self.size):
            images = F.interpolate(images, self.size, mode="bicubic", antialias=True).clamp(-1, 1)
        return self.network(self._normalised(images)).float()


class FIDInception(nn.Module):
    """The Inception of 2015 that defines FID, with its own resize. Without a file, its weights are downloaded."""

    def __init__(self, weights: str | None) -> None:
        from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

        super().__init__()
        try:
            self.network = FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], weights).eval()
        except (OSError, RuntimeError, UnpicklingError) as error:
            raise OSError(f"cannot load FID's Inception from {weights or 'GitHub'}: {str(error)[:200]}") from error

    def forward(self, images: Tensor) -> Tensor:
        return self.network((images * 127.5 + 127.5).round().byte())[0]
