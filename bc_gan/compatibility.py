"""The compatibility critic D_cmp: it encodes two garments and gives the pair an energy. Lower goes better together."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from bc_gan.descriptor import Codebook, describe, descriptor_dim
from bc_gan.stylegan import SLOPE

QUANTILES = 101
TYPICAL = 24


class DescribedFeatures(nn.Module):
    """A garment's descriptor, reduced to its principal components."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.codebook = Codebook(descriptor_dim(), outputs)

    def forward(self, images: Tensor) -> Tensor:
        return self.codebook(describe(images))


class LearnedFeatures(nn.Sequential):
    """Strided convolutions, each of bounded gain, and an average."""

    def __init__(self, widths: tuple[int, ...], outputs: int) -> None:
        layers: list[nn.Module] = []
        for a, b in pairwise((3, *widths, outputs)):
            layers += [spectral_norm(nn.Conv2d(a, b, 4, 2, 1)), nn.LeakyReLU(SLOPE)]
        super().__init__(*layers[:-1], nn.AdaptiveAvgPool2d(1), nn.Flatten())


def bounded_mlp(*sizes: int) -> nn.Sequential:
    """A 1-Lipschitz perceptron to one number. It has no final bias, since only differences of energy count."""
    layers: list[nn.Module] = []
    for a, b in pairwise(sizes):
        layers += [spectral_norm(nn.Linear(a, b)), nn.LeakyReLU(SLOPE)]
    return nn.Sequential(*layers, spectral_norm(nn.Linear(sizes[-1], 1, bias=False)))


class CompatibilityCritic(nn.Module):
    """With `tower_widths` the garments' features are learned; without, they are described."""

    quantiles: Tensor
    typical: Tensor

    def __init__(self, feature_dim: int, width: int, tower_widths: tuple[int, ...]) -> None:
        super().__init__()
        self.given_features, self.made_features = (
            LearnedFeatures(tower_widths, feature_dim) if tower_widths else DescribedFeatures(feature_dim)
            for _ in range(2)
        )
        self.energy = bounded_mlp(2 * feature_dim, width, width, width)
        self.register_buffer("typical", torch.zeros(TYPICAL, feature_dim))  # features of some given garments
        self.register_buffer("quantiles", torch.linspace(-1, 1, QUANTILES))  # of random real pairings' energies

    def forward(self, given: Tensor, made: Tensor) -> Tensor:
        """The energies of pairs of features. One given garment may stand for all."""
        return self.energy(torch.cat([given.expand_as(made), made], 1)).float().flatten()

    def relative_energy(self, given: Tensor, made: Tensor) -> Tensor:
        """The energy, less that of `made` beside typical given garments.

        Eq. 3 also teaches D_cmp to tell real garments from drawn ones. That part does not depend on the given
        garment, so it cancels here.
        """
        typical = self(self.typical.repeat(len(made), 1), made.repeat_interleave(TYPICAL, 0))
        return self(given, made) - typical.view(len(made), TYPICAL).mean(1)

    def score(self, given: Tensor, made: Tensor) -> list[float]:
        """For one given garment and each made one, the percentage of random real pairings that suit less well."""
        energies = torch.cat([self.relative_energy(given, part) for part in made.split(256)])
        return np.interp(energies.cpu().numpy(), self.quantiles.cpu().numpy(), np.linspace(100, 0, QUANTILES)).tolist()

    def calibrate(self, given: Tensor, made: Tensor) -> None:
        """Set the scale of `score` from the features of some real garments of each side, in random order."""
        self.typical.copy_(given[torch.arange(TYPICAL) % len(given)])
        energies = torch.cat([self.relative_energy(given, made.roll(shift, 0)) for shift in range(1, 7)])
        self.quantiles.copy_(energies.quantile(torch.linspace(0, 1, QUANTILES).to(energies)))
