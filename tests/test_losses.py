"""Each loss against a value worked out by hand."""

import math

import pytest
import torch
from torch import tensor

from bc_gan.training import losses
from bc_gan.training.pool import Pool
from bc_gan.training.stylegan_anchored import distances, matte_loss, plainness, transport_loss
from gan_kit.tensors import ripple

THREE_TO_ONE = math.log(3)  # the logit of 3/4


def test_eq1_critic_loss():
    loss = losses.critic_loss(tensor([THREE_TO_ONE, 0.0]), tensor([THREE_TO_ONE]))
    assert loss.item() == pytest.approx(-(math.log(3 / 4) + math.log(1 / 2)) / 2 - math.log(1 / 4))


def test_eq2_generator_loss():
    assert losses.generator_loss(tensor([-THREE_TO_ONE])).item() == pytest.approx(math.log(4))


@pytest.mark.parametrize(("mismatched", "expected"), [(tensor([10.0, 12.0]), (2 - 11) + (2 - 5)), (None, 2 - 5)])
def test_eq3_compatibility_critic_loss(mismatched, expected):
    assert losses.compatibility_critic_loss(tensor([1.0, 3.0]), tensor([4.0, 6.0]), mismatched) == expected


@pytest.mark.parametrize(("mismatched", "expected"), [(tensor([10.0, 12.0]), (5 - 2) + (5 - 11)), (None, 5 - 2)])
def test_eq4_compatibility_loss(mismatched, expected):
    assert losses.compatibility_loss(tensor([1.0, 3.0]), tensor([4.0, 6.0]), mismatched) == expected


def test_eq5_diversity_loss():
    assert losses.diversity_loss(lambda a, b: (a - b).abs(), tensor([1.0, 5.0]), tensor([2.0, 2.0])) == -2


def test_variety_loss():
    assert losses.variety_loss(tensor([[0.9, 0.0]]), tensor([[0.0, 0.0]])).item() == pytest.approx(math.log(10) / 2)


def test_r1_is_the_squared_slope():
    assert losses.r1_penalty(lambda x: x @ tensor([3.0, 4.0]), torch.randn(5, 2)).item() == pytest.approx(25)


def test_path_length_of_a_linear_generator():
    styles = torch.randn(4000, 1, 1, requires_grad=True)
    lengths = losses.path_lengths(3 * styles[..., None].expand(-1, 1, 4, 4), styles)
    assert lengths.square().mean().item() == pytest.approx(9, rel=0.1)  # 16 probes of variance 1/16, times 3 squared


def test_transport_pairs_one_to_one():
    samples, targets = tensor([[0.0], [1.0]]), tensor([[10.0], [0.0]])
    assert transport_loss(samples, targets).item() == pytest.approx((0 + 9) / 2)


def test_matte_loss_wants_a_margin_on_both_sides():
    matte = torch.full((1, 1, 4, 4), 0.5)
    assert matte_loss(matte, torch.ones(1, 3, 4, 4)) == 2.5
    assert matte_loss(matte, torch.zeros(1, 3, 4, 4)) == 1.5


def test_stripes_are_compared_whatever_their_phase():
    stripes = tensor([0.8, 0.8, -0.8, -0.8]).repeat(1, 3, 32, 8)
    assert plainness(stripes) < 0.05 < 0.95 < plainness(torch.zeros(1, 3, 32, 32))
    assert distances(stripes, -stripes) > 1.5 and distances(stripes, -stripes, cells=4) < 1e-6


def test_ripple_sees_stripes_and_not_ramps():
    assert ripple(tensor([0.5, -0.5]).repeat(1, 3, 8, 4)).mean() == 0.5
    assert ripple(torch.arange(8.0).expand(1, 3, 8, 8)).mean() == 0


def test_pool_fills_then_returns_about_half_old_embeddings():
    pool = Pool(100, 1)
    for start in range(0, 100, 4):
        fresh = torch.arange(start, start + 4.0)[:, None]
        assert pool(fresh).equal(fresh)
    assert sorted(pool.stored.flatten().tolist()) == list(range(100))
    returned = pool(torch.full((128, 1), -1.0))
    assert 30 < (returned >= 0).sum() < 70
    assert (returned >= 0).sum() == (pool.stored < 0).sum()
