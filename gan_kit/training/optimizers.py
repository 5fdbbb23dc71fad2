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
            weights = group["params"]
            for weight in weights:
                if not self.state[weight]:
                    self.state[weight]["velocity"] = torch.zeros_like(weight)
            gradients, velocities = [w.grad for w in weights], [self.state[w]["velocity"] for w in weights]
            torch._foreach_lerp_(velocities, gradients, 1 - group["momentum"])
            ahead = torch._foreach_lerp(gradients, velocities, group["momentum"])
            updates = orthogonalise([direction.flatten(1) for direction in ahead])
            scales = group["lr"] / (torch.stack(torch._foreach_norm(updates)) + 1e-12)
            for weight, update, scale in zip(weights, updates, scales, strict=True):
                weight.addcmul_(update.reshape(weight.shape), scale, value=-(weight.numel() ** 0.5))


def orthogonalise(matrices: list[Tensor]) -> list[Tensor]:
    """Five Newton-Schulz steps, run on the small Gram matrices, all of one size at once."""
    wide = [matrix.T if matrix.shape[0] > matrix.shape[1] else matrix for matrix in matrices]
    results = {}
    for size in {len(matrix) for matrix in wide}:
        members = [index for index, matrix in enumerate(wide) if len(matrix) == size]
        gram = torch.stack([wide[index] @ wide[index].T for index in members])
        squares = gram.diagonal(0, 1, 2).sum(1)[:, None, None] + 1e-24
        identity = torch.eye(size, device=gram.device)
        gram, total, linear = gram / squares, identity * squares.rsqrt(), 3.4445 * identity
        for _ in range(5):
            factor = torch.baddbmm(linear.add(gram, alpha=-4.7750), gram, gram, alpha=2.0315)
            total, gram = factor @ total, factor @ gram @ factor
        for index, own in zip(members, total, strict=True):
            results[index] = own @ wide[index] if wide[index] is matrices[index] else matrices[index] @ own.T
    return [results[index] for index in range(len(matrices))]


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
