"""Pretrained features of pictures, computed once and then read from the user's cache."""

import hashlib
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from huggingface_hub import cached_assets_path
from torch import Tensor
from tqdm import tqdm

from gan_kit.backbones import FIDInception, PooledFeatures
from gan_kit.devices import best_device
from gan_kit.files import write_whole
from gan_kit.tensors import gathered, to_tensor

FORMAT_VERSION = 1
BATCH = 8
CANONICAL, CANONICAL_DIGEST = "canonical", "6726825d"  # as in the name of its published file


@torch.no_grad()
def pooled_features(network: str, pixels: np.ndarray) -> Tensor:
    """The float32 features of uint8 pictures (count, height, width, 3).

    `network` is a timm name, "canonical" for FID's own Inception, or the file of that one's weights.
    """
    size = 299 if network.startswith("inception") else 112  # as FID defines; 112 is enough for small pictures
    digest = hashlib.sha256(repr((FORMAT_VERSION, _file_digest(network) or network, size, pixels.shape)).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    path = cached_assets_path("makeover", "features") / f"{digest.hexdigest()[:24]}.safetensors"
    if not path.exists():
        device, own = best_device(), network == CANONICAL or _file_digest(network)
        extractor = FIDInception(None if network == CANONICAL else network) if own else PooledFeatures(network, size)
        extractor.to(device)
        starts = tqdm(range(0, len(pixels), BATCH), network, disable=None)
        batches = ({"features": extractor(to_tensor(pixels[i : i + BATCH], device)).cpu()} for i in starts)
        write_whole(path, safetensors.torch.save(gathered(batches, len(pixels))))
    return safetensors.torch.load_file(path)["features"]


def extractor_suffix(network: str) -> str:
    """What follows a figure's name, so that figures of different networks are never confused."""
    if digest := _file_digest(network):
        return CANONICAL if digest.startswith(CANONICAL_DIGEST) else f"inception_{digest[:8]}"
    return "tv" if network == "inception_v3.tv_in1k" else network.partition(".")[0]


def _file_digest(network: str) -> str | None:
    if not network.endswith(".pth"):
        return None
    with Path(network).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
