"""Distances between two sets of feature vectors, and confidence intervals."""

from typing import NamedTuple

import torch
from torch import Tensor

NORMAL_95 = 1.96


class Figure(NamedTuple):
    value: float
    low: float  # of its 95% interval
    high: float
    samples: int

    def times(self, factor: float) -> Figure:
        return Figure(self.value * factor, self.low * factor, self.high * factor, self.samples)


def frechet_distance(first: Tensor, second: Tensor, sources: Tensor | None = None) -> Figure:
    """FID. From singular values in float64, so it holds with fewer samples than features too."""
    if min(len(first), len(second)) < 2:
        raise ValueError("FID needs at least two pictures on each side")
    first, second = first.double(), second.double()
    gap = first.mean(0) - second.mean(0)
    a, b = ((features - features.mean(0)) / (len(features) - 1) ** 0.5 for features in (first, second))
    (basis_a, root_a), (basis_b, root_b) = (torch.linalg.qr(centred) for centred in (a, b))
    left, strengths, right = torch.linalg.svd(root_a @ root_b.T, full_matrices=False)
    value = gap.square().sum() + a.square().sum() + b.square().sum() - 2 * strengths.sum()
    influences = [
        2 * sign * features @ gap + len(features) * (centred.square().sum(1) - vectors.square() @ strengths)
        for sign, features, centred, vectors in ((1, first, a, basis_a @ left), (-1, second, b, basis_b @ right.T))
    ]
    return _linearised(float(value), influences[0], influences[1], sources)


def kernel_distance(first: Tensor, second: Tensor, sources: Tensor | None = None) -> Figure:
    """KID: the unbiased squared discrepancy under the cubic kernel, over all pairs."""

    def sums(a: Tensor, b: Tensor) -> Tensor:
        return torch.cat([(part @ b.T / a.shape[1] + 1).pow(3).sum(1) for part in a.split(1024)])

    def lead(a: Tensor, b: Tensor) -> Tensor:
        """How much more alike each of `a` is to the others of `a` than to those of `b`."""
        return (sums(a, a) - (a.square().mean(1) + 1).pow(3)) / (len(a) - 1) - sums(a, b) / len(b)

    ours, theirs = lead(first.double(), second.double()), lead(second.double(), first.double())
    return _linearised(float(ours.mean() + theirs.mean()), 2 * ours, 2 * theirs, sources)


def _linearised(value: float, first: Tensor, second: Tensor, sources: Tensor | None) -> Figure:
    """The interval from each sample's influence on the value. Those of `first` that share a source count as one draw.

    A bootstrap would not do: the duplicates in a resample raise both distances.
    """
    pulls = [(influences - influences.mean()) / len(influences) for influences in (first, second)]
    if sources is not None:
        pulls[0] = sources.bincount(pulls[0])
    reach = NORMAL_95 * float(torch.cat(pulls).norm())
    return Figure(value, value - reach, value + reach, len(first))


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


def mean_of(values: Tensor) -> Figure:
    """The mean of independent values, with a bootstrap interval."""
    draws = torch.randint(len(values), (1000, len(values)), generator=torch.Generator().manual_seed(0))
    low, high = values.float()[draws].mean(1).quantile(torch.tensor([0.025, 0.975])).tolist()
    return Figure(float(values.float().mean()), low, high, len(values))
