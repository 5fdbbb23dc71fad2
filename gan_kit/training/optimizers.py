"""Optimisers, and the running average of a network's weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer


class Muon(Optimizer):
    """Momentum whose update has all singular values near 1, scaled to a root mean square of `lr`.

    Unlike `torch.optim.Muon` it takes convolution kernels, and stays in float32, which most CPUs need.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, momentum: float) -> None:
        super().__init__(parameters, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["velocity"] = torch.zeros_like(weight)
                velocity = self.state[weight]["velocity"].lerp_(weight.grad, 1 - group["momentum"])
                update = orthogonalise(weight.grad.lerp(velocity, group["momentum"]).flatten(1))
                scale = group["lr"] * update.numel() ** 0.5 / (update.norm() + 1e-12)
                weight.addcmul_(update.reshape(weight.shape), scale, value=-1)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, run on the small Gram matrix so that the wide one is multiplied only twice."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    gram = matrix @ matrix.T
    total = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = torch.addmm(3.4445 * identity - 4.7750 * gram, gram, gram, alpha=2.0315)
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrix


def adam(parameters: Iterable[Tensor], rate: float, momentum: float = 0.0) -> Adam:
    return Adam(parameters, rate, betas=(float(momentum), 0.99), fused=True)


def muon_and_adam(network: nn.Module, rate: float, momentum: float) -> list[Optimizer]:
    """Muon for the weight matrices; Adam for biases, gains and the narrow output layers."""
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in network.named_parameters():
        (matrices if name.endswith("weight") and len(parameter) > 16 else rest).append(parameter)
    return ([Muon(matrices, rate, momentum)] if matrices else []) + [adam(rest, rate, momentum)]


def for_bounded(critic: nn.Module, rate: float, momentum: float, adam_momentum: float) -> list[Optimizer]:
    """Muon for the weights under a spectral norm, and Adam at a tenth of the rate for the rest."""
    rest = dict(critic.named_parameters())
    matrices = [rest.pop(name) for name in list(rest) if name.endswith("original")]
    return [Muon(matrices, rate, momentum), adam(rest.values(), rate / 10, adam_momentum)]


@torch.no_grad()
def update_average(average: nn.Module, network: nn.Module, step: int, window: int) -> None:
    """An exponential average over `window` steps, or over the last tenth of the run while that is shorter."""
    weight = max(1 / window, 10 / (step + 10))
    torch._foreach_lerp_(list(average.parameters()), list(network.parameters()), weight)
    for kept, current in zip(average.buffers(), network.buffers(), strict=True):
        kept.copy_(current)
