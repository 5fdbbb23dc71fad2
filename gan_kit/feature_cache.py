"""Pretrained features of pictures, computed once and then read from the user's cache."""

import hashlib

import numpy as np
import safetensors.torch
import torch
from huggingface_hub import cached_assets_path
from torch import Tensor
from tqdm import tqdm

from gan_kit.backbones import PooledFeatures
from gan_kit.devices import best_device
from gan_kit.files import write_whole
from gan_kit.tensors import to_tensor

FORMAT_VERSION = 1
BATCH = 8


@torch.no_grad()
def pooled_features(network: str, size: int, pixels: np.ndarray) -> Tensor:
    """The float32 features of uint8 pictures (count, height, width, 3), resized to `size`."""
    digest = hashlib.sha256(repr((FORMAT_VERSION, network, size, pixels.shape)).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    path = cached_assets_path("makeover", "features") / f"{digest.hexdigest()[:24]}.safetensors"
    if not path.exists():
        device = best_device()
        extractor = PooledFeatures(network, size).to(device)
        starts = tqdm(range(0, len(pixels), BATCH), network, disable=None)
        features = torch.cat([extractor(to_tensor(pixels[i : i + BATCH], device)).cpu() for i in starts])
        write_whole(path, safetensors.torch.save({"features": features}))
    return safetensors.torch.load_file(path)["features"]


def extractor_size(network: str) -> int:
    """Inception sees 299 px, as FID defines; any other network sees 112, which is enough for small pictures."""
    return 299 if network.startswith("inception") else 112


def extractor_suffix(network: str) -> str:
    """What follows a figure's name, so that figures of different networks are never confused."""
    return "tv" if network == "inception_v3.tv_in1k" else network.partition(".")[0]
