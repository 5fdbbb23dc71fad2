"""LPIPS (Zhang et al. 2018), with the `lpips` package's calibration on a backbone that is quick to load."""

from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path
from pickle import UnpicklingError
from typing import Literal, get_args

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from torchvision.models import alexnet, vgg

Network = Literal["vgg", "alex", "untrained"]


class Layers(nn.Module):
    """The frozen convolutions of a plain network, for pictures in [-1, 1].

    `network` is a `Network`, or the file of torchvision's AlexNet. "untrained" is a small random one, with no download.
    `taps` says how many layers precede each map; by default they are those of LPIPS.
    """

    shift: Tensor
    scale: Tensor

    def __init__(self, network: str, taps: tuple[int, ...] = ()) -> None:
        super().__init__()
        self.kind = _kind_of(network)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            layers, usual = _backbone(network)
        self.taps = taps or usual
        self.layers = layers[: self.taps[-1]].requires_grad_(False).to(memory_format=torch.channels_last)
        self.register_buffer("shift", torch.tensor([-0.030, -0.088, -0.188]).view(3, 1, 1))
        self.register_buffer("scale", torch.tensor([0.458, 0.448, 0.450]).view(3, 1, 1))

    def maps(self, images: Tensor) -> Iterator[Tensor]:
        x = ((images - self.shift) / self.scale).contiguous(memory_format=torch.channels_last)
        for start, end in pairwise((0, *self.taps)):
            yield (x := self.layers[start:end](x))


class LPIPS(Layers):
    """The distance between pictures."""

    def __init__(self, network: str = "vgg") -> None:
        super().__init__(network)
        self.weights = nn.ParameterList(_calibration(self.kind)).requires_grad_(False)

    def embed(self, images: Tensor) -> Tensor:
        """Vectors whose squared Euclidean distance is LPIPS, so n pictures take n passes for all their pairs."""
        parts = [(units * (weight / units.shape[1]).sqrt()).flatten(1) for units, weight in self._levels(images)]
        return torch.cat(parts, 1)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        levels = zip(self._levels(first), self._levels(second), strict=True)
        return torch.stack([(((gap := a - b) * gap).mean(1) * w).sum(1) for (a, w), (b, _) in levels]).sum(0)

    def _levels(self, images: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each map as (batch, places, channels) of unit length, and the weights of its channels."""
        for x, weight in zip(self.maps(images), self.weights, strict=True):
            rows = x.permute(0, 2, 3, 1).flatten(1, 2)
            lengths = torch.linalg.vector_norm(rows, dim=2, keepdim=True).clamp(min=1e-4)
            yield rows * lengths.reciprocal().to(rows.dtype), weight.flatten()


def _kind_of(network: str) -> str:
    if network not in get_args(Network) and not Path(network).is_file():
        raise ValueError(f"--lpips is {', '.join(get_args(Network))} or the file of AlexNet's weights, not {network}")
    return network if network in get_args(Network) else "alex"


def _backbone(network: str) -> tuple[nn.Sequential, tuple[int, ...]]:
    """The layers, and how many of them precede each feature map that is compared."""
    if network == "untrained":
        return vgg.make_layers([8, "M", 8]), (2, 5)
    if network != "vgg":
        try:
            whole = alexnet(weights="IMAGENET1K_V1" if network == "alex" else None)
            if network != "alex":
                whole.load_state_dict(torch.load(network, map_location="cpu", weights_only=True))
        except (OSError, RuntimeError, UnpicklingError) as error:
            raise OSError(f"cannot load torchvision's AlexNet as {network}: {str(error)[:200]}") from error
        return whole.features, (2, 5, 8, 10, 12)
    layers = vgg.make_layers(vgg.cfgs["D"])
    with safetensors.safe_open(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"), "pt") as file:
        layers.load_state_dict({name: file.get_tensor(f"features.{name}") for name in layers.state_dict()})
    return layers, (4, 9, 16, 23, 30)


def _calibration(network: str) -> list[Tensor]:
    if network == "untrained":
        return [torch.full((1, 8, 1, 1), 0.5) for _ in range(2)]
    path = distribution("lpips").locate_file(f"lpips/weights/v0.1/{network}.pth")
    # A pickle older than `weights_only` reads. It is part of an installed package, so as trusted as an import.
    saved = torch.load(str(path), map_location="cpu", weights_only=False)
    return [saved[f"lin{level}.model.1.weight"] for level in range(5)]
