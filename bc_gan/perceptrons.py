"""The perceptron that the small networks are made of."""

from itertools import pairwise

from torch import nn

from bc_gan.stylegan import SLOPE


def perceptron(*sizes: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for a, b in pairwise(sizes):
        layers += [nn.Linear(a, b), nn.LeakyReLU(SLOPE)]
    return nn.Sequential(*layers[:-1])
