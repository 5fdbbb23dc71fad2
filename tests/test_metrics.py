from copy import deepcopy

import lpips
import pytest
import torch
from safetensors.torch import save_file
from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

from gan_kit import lpips as our_lpips
from gan_kit import metrics
from gan_kit.feature_cache import extractor_suffix, pooled_features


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
    assert metrics.frechet_distance(real, fake).value == pytest.approx(fid.compute().item(), rel=1e-4)
    assert metrics.kernel_distance(real, fake).value == pytest.approx(kid.compute()[0].item(), rel=1e-4)


@pytest.mark.parametrize("distance", [metrics.frechet_distance, metrics.kernel_distance])
@pytest.mark.parametrize(("width", "copies"), [(8, 1), (300, 1), (8, 4)])
def test_an_interval_is_as_wide_as_repeated_draws_spread(distance, width, copies):
    spreads, sources = 0.97 ** torch.arange(width), torch.arange(100).repeat(copies)
    figures = [
        distance((1.2 * torch.randn(100, width)[sources] + 0.3) * spreads, torch.randn(120, width) * spreads, sources)
        for _ in range(60)
    ]
    values, lows, highs, _ = torch.tensor(figures).T
    assert (highs - lows).mean().item() == pytest.approx(2 * 1.96 * values.std().item(), rel=0.3)


@pytest.mark.filterwarnings("ignore")
def test_fid_with_its_own_inception_from_a_file_equals_torchmetrics(monkeypatch):
    with monkeypatch.context() as untrained:
        untrained.setattr(FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
        torch.save({}, "inception.pth")
        network = FeatureExtractorInceptionV3("inception-v3-compat", ["2048"], "inception.pth")
    for weight in (weight for weight in network.parameters() if weight.ndim == 4):
        torch.nn.init.kaiming_normal_(weight)
    torch.save(network.state_dict(), "inception.pth")
    pixels = torch.randint(256, (2, 40, 40, 3), dtype=torch.uint8)
    theirs = FrechetInceptionDistance(feature_extractor_weights_path="inception.pth", antialias=False).inception
    ours = pooled_features("inception.pth", pixels.numpy())
    torch.testing.assert_close(ours, theirs(pixels.permute(0, 3, 1, 2)), rtol=1e-3, atol=1e-3 * float(ours.std()))
    assert ours.std() > 0.01 and extractor_suffix("inception.pth").startswith("inception_")  # not the canonical one


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["alex", "vgg"])
def test_lpips_equals_the_lpips_package(monkeypatch, kind):
    layers = our_lpips.alexnet().features if kind == "alex" else our_lpips.vgg.make_layers(our_lpips.vgg.cfgs["D"])
    whole = torch.nn.ModuleDict({"features": layers})
    monkeypatch.setattr(lpips.pretrained_networks.tv, {"alex": "alexnet", "vgg": "vgg16"}[kind], lambda **_: whole)
    with monkeypatch.context() as theirs_only:
        theirs_only.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # or the package cannot read its own files
        theirs = lpips.LPIPS(net=kind, verbose=False)
    if kind == "alex":
        torch.save(whole.state_dict(), "weights")
        monkeypatch.setattr(our_lpips, "alexnet", lambda weights: deepcopy(whole).apply(zeroed))
    else:
        save_file(whole.state_dict(), "weights")
        monkeypatch.setattr(our_lpips, "hf_hub_download", lambda *_: "weights")
    a, b = torch.rand(2, 3, 3, 64, 64) * 2 - 1
    ours = our_lpips.LPIPS("weights" if kind == "alex" else kind)
    torch.testing.assert_close(ours(a, b), theirs(a, b).flatten(), atol=1e-6, rtol=1e-3)


def zeroed(layer):
    for weight in layer.parameters(recurse=False):
        weight.data.zero_()


def test_precision_and_recall_tell_collapse_from_noise():
    real = torch.randn(200, 2)
    collapsed = torch.randn(200, 2) * 0.05
    assert metrics.within_manifold(collapsed, real).mean() > 0.9
    assert metrics.within_manifold(real, collapsed).mean() < 0.1
