import json

import lpips
import pytest
import torch
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

from bc_gan.cli import main
from bc_gan.evaluation.judge import preference
from gan_kit import lpips as our_lpips
from gan_kit import metrics


class Unchanged(torch.nn.Identity):
    num_features = 24


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("count", [12, 200])
def test_fid_and_kid_equal_torchmetrics(count):
    real, fake = torch.randn(count, 24).double(), torch.randn(count, 24).double() @ torch.rand(24, 24).double() / 2
    fid, kid = FrechetInceptionDistance(Unchanged()), KernelInceptionDistance(Unchanged(), 1, count)
    for metric in (fid, kid):
        metric.update(real, real=True)
        metric.update(fake, real=False)
    assert metrics.frechet_distance(real, fake) == pytest.approx(fid.compute().item(), rel=1e-4)
    assert metrics.kernel_distance(real, fake) == pytest.approx(kid.compute()[0].item(), rel=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_lpips_equals_the_lpips_package(monkeypatch):
    theirs = lpips.LPIPS(net="alex", pnet_rand=True, verbose=False)
    layers = torch.nn.Sequential(*(layer for part in theirs.net.children() for layer in part))
    monkeypatch.setattr(our_lpips, "alexnet", lambda weights: type("Stub", (), {"features": layers}))
    a, b = torch.rand(2, 3, 3, 64, 64) * 2 - 1
    torch.testing.assert_close(our_lpips.LPIPS("alex")(a, b), theirs(a, b).flatten(), atol=1e-5, rtol=1e-4)


def test_precision_and_recall_tell_collapse_from_noise():
    real = torch.randn(200, 2)
    collapsed = torch.randn(200, 2) * 0.05
    assert metrics.within_manifold(collapsed, real).mean() > 0.9
    assert metrics.within_manifold(real, collapsed).mean() < 0.1


def test_the_match_rate_compares_within_a_group():
    scores = torch.tensor([[2.0, 1, 2, 9], [5, 0, 5, 9], [0, 0, 1, 9], [0, 0, 0, 9]])
    assert preference(scores, torch.arange(4), torch.tensor([0, 0, 0, 1])).tolist() == [0.75, 0, 1]


def test_evaluate_sees_the_planted_rule(trained, prepared, capsys):
    networks = ["--extractor", "test_resnet", "--judge", "test_resnet", "--lpips", "untrained"]
    main(["evaluate", "--model", str(trained / "model"), "--data", str(prepared), "--limit", "48", "--json", *networks])
    result = json.loads(capsys.readouterr().out)
    low, high = result["intervals"]["match_rate"]
    assert 0.6 < low <= result["match_rate"] <= high
    assert result["match_rate_stylists"] > 0.6
    assert result["fid_test_resnet"] > 0 and "fid_tv" not in result
    assert (result["protocol"]["samples"], result["protocol"]["split"]) == (48, "test")
