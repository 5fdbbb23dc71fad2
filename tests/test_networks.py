from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from synthetic import garment

from bc_gan.model import BCGAN
from bc_gan.stylegan import StyledConv, StyleGANConfig
from bc_gan.training.presets import PRESETS
from gan_kit.training.optimizers import orthogonalise


@pytest.mark.parametrize("up", [False, True])
def test_scaled_activations_equal_stylegan2s_modulated_weights(up):
    layer = StyledConv(5, 7, StyleGANConfig(w_dim=4, upsample_taps=(1, 3, 3, 1), style_gain=1.0), up)
    torch.nn.init.normal_(layer.bias)
    torch.nn.init.normal_(layer.noise_gain)
    side = 12 if up else 6
    x, w, noise = torch.randn(1, 5, 6, 6), torch.randn(1, 4), torch.randn(1, side * side)
    weight = layer.weight * layer.style(w)[:, :, None, None]
    weight = weight / weight.flatten(1).norm(dim=1).view(-1, 1, 1, 1)
    if up:
        taps = torch.tensor([1.0, 3, 3, 1]) / 4
        y = F.conv_transpose2d(x, weight.transpose(0, 1), stride=2)
        y = F.conv2d(y, taps.outer(taps).expand(7, 1, 4, 4), padding=1, groups=7)
    else:
        y = F.conv2d(x, weight, padding=1)
    expected = F.leaky_relu(y * 2**0.5 + layer.bias + layer.noise_gain * noise.view(side, side), 0.2)
    torch.testing.assert_close(layer(x, w, noise), expected, atol=1e-5, rtol=1e-4)


def test_paper_preset_has_the_published_sizes():
    model = BCGAN(PRESETS["paper"].model).eval()
    millions = [sum(p.numel() for p in part.parameters()) / 1e6 for part in (model.stylegan, model.encoder)]
    assert millions == pytest.approx([24.8, 31.2], abs=0.1)
    (match,) = model.generate(garment("upper", "red"), 1, 0)
    assert match.image.size == (256, 256)


@pytest.mark.parametrize("flow", ["latent", "image"])
def test_a_batch_equals_its_single_samples(flow):
    model = BCGAN(replace(PRESETS["tiny"].model, flow=flow)).eval()
    torch.nn.init.normal_(model.encoder.out.weight)
    given = torch.randn(1, 8) if flow == "latent" else torch.randn(1, 3, 32, 32)
    together = model.encode(given, *model.draw_noise([1, 2, 3]))[1]
    torch.testing.assert_close(model.encode(given, *model.draw_noise([2]))[1], together[1:2], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("shape", [(20, 90), (90, 20)])
def test_orthogonalise_keeps_directions_and_evens_out_lengths(shape):
    matrix = torch.randn(shape) * torch.logspace(0, 1, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalise([torch.randn(20, 30), matrix, torch.randn(5, 8)])[1] @ right.T
    torch.testing.assert_close(core, core.diag().diag(), atol=0.01, rtol=0)
    assert 0.6 < core.diag().min() < core.diag().max() < 1.25
