"""Distances between two sets of feature vectors, and confidence intervals."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor


def frechet_distance(first: Tensor, second: Tensor) -> float:
    """FID. From singular values in float64, so it holds with fewer samples than features too."""
    if min(len(first), len(second)) < 2:
        raise ValueError("FID needs at least two pictures on each side")
    a, b = (_covariance_root(features.double()) for features in (first, second))
    means = (first.double().mean(0) - second.double().mean(0)).square().sum()
    return float(means + a.square().sum() + b.square().sum() - 2 * torch.linalg.svdvals(a @ b.T).sum())


def _covariance_root(features: Tensor) -> Tensor:
    """A matrix R of at most `features.shape[1]` rows whose R'R is the covariance."""
    centred = (features - features.mean(0)) / (len(features) - 1) ** 0.5
    return centred if len(centred) <= centred.shape[1] else torch.linalg.qr(centred, mode="r").R


def kernel_distance(first: Tensor, second: Tensor) -> float:
    """KID: the unbiased squared discrepancy under the cubic kernel, over all pairs."""

    def total(a: Tensor, b: Tensor) -> Tensor:
        return torch.stack([(part @ b.T / a.shape[1] + 1).pow(3).sum() for part in a.split(1024)]).sum()

    def within(a: Tensor) -> Tensor:
        return (total(a, a) - (a.square().mean(1) + 1).pow(3).sum()) / (len(a) * (len(a) - 1))

    first, second = first.double(), second.double()
    return float(within(first) + within(second) - 2 * total(first, second) / (len(first) * len(second)))


def nearest(queries: Tensor, references: Tensor, rank: int = 1) -> Tensor:
    """Each query's distance to its `rank`-th nearest reference."""
    return torch.cat(
        [torch.cdist(part, references).kthvalue(min(rank, len(references))).values for part in queries.split(1024)]
    )


def within_manifold(queries: Tensor, references: Tensor, neighbours: int = 3) -> Tensor:
    """Whether each query is as near to some reference as that one's neighbours are (Kynkäänniemi et al. 2019).

    The mean is precision for generated queries, and recall for real ones.
    """
    radii = nearest(references, references, neighbours + 1)
    return torch.cat([(torch.cdist(part, references) <= radii).any(1) for part in queries.split(1024)]).float()


def mean_with_interval(values: Tensor) -> tuple[float, list[float]]:
    """The mean of independent values, and its 95% bootstrap interval."""
    draws = torch.randint(len(values), (1000, len(values)), generator=torch.Generator().manual_seed(0))
    return float(values.mean()), values.float()[draws].mean(1).quantile(torch.tensor([0.025, 0.975])).tolist()


def figure_lines(result: Mapping[str, Any]) -> list[str]:
    """An evaluation's figures as text, each with its interval if it has one."""
    intervals = {name: f"  ({low:.3f} to {high:.3f})" for name, (low, high) in result["intervals"].items()}
    figures = [
        f"{value:10.3f}  {name}{intervals.get(name, '')}" for name, value in result.items() if isinstance(value, float)
    ]
    return [*figures, ", ".join(f"{key} {value}" for key, value in result["protocol"].items())]
