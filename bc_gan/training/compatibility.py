"""The compatibility critic D_cmp: it encodes two garments and gives the pair an energy. Lower goes better together."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from bc_gan.perceptrons import perceptron
from bc_gan.stylegan import SLOPE


def _tower(widths: tuple[int, ...]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for a, b in pairwise((3, *widths)):
        layers += [nn.Conv2d(a, b, 4, 2, 1), nn.LeakyReLU(SLOPE)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class CompatibilityCritic(nn.Module):
    """With `tower_widths` it sees pictures, through a tower of convolutions for each side; without, their looks.

    Spectral norm gives it the Lipschitz bound that a Wasserstein critic needs.
    """

    def __init__(self, look_dim: int, width: int, tower_widths: tuple[int, ...]) -> None:
        super().__init__()
        self.given, self.made = (_tower(tower_widths) if tower_widths else nn.Identity() for _ in range(2))
        self.energy = perceptron(2 * (tower_widths[-1] if tower_widths else look_dim), width, width, width, 1)
        self.energy[-1] = nn.Linear(width, 1, bias=False)  # only differences of energy count
        for layer in list(self.modules()):
            if isinstance(layer, nn.Linear | nn.Conv2d):
                spectral_norm(layer)

    def forward(self, given: Tensor, real: Tensor, fake: Tensor, mismatch_fakes: bool) -> tuple[Tensor, ...]:
        """The energies of real pairs, of generated pairs, and of mismatched real or generated ones.

        A garment is mismatched with the input half a batch away, which is of the same group.
        """
        x, (real, fake) = self.given(given), self.made(torch.cat([real, fake])).chunk(2)
        mismatched = (fake if mismatch_fakes else real).roll(len(x) // 2, 0)
        return self.energy(torch.cat([x.repeat(3, 1), torch.cat([real, fake, mismatched])], 1)).float().chunk(3)
