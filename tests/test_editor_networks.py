import pytest
import torch
import torch.nn.functional as F

from cls_gan import Attributes, ClsGAN, ClsGANConfig
from cls_gan.networks.config import NetworkConfig
from cls_gan.networks.generator import Mix
from cls_gan.training import losses
from cls_gan.training.paper_stage import PixelCritic
from cls_gan.training.presets import preset_for

SHAPES = {"residual": ((8, 8), (8, 8, 8), (1, 1, 1), 8), "paper": ((4, 8, 8), (8, 4), (2, 2), 8)}


def attributes(count):
    return Attributes(tuple(f"a{i}" for i in range(count)))


@pytest.mark.parametrize(("count", "shortcuts"), [(1, "weighted"), (3, "plain"), (13, "none")])
@pytest.mark.parametrize("design", SHAPES)
def test_the_label_reaches_the_middle_of_the_picture_and_batches_change_nothing(design, count, shortcuts):
    model = ClsGAN(ClsGANConfig(attributes(count), size=64, network=NetworkConfig(design, *SHAPES[design], shortcuts)))
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter) * (not parameter.any())
    pictures, targets = torch.rand(3, 3, 64, 64) - 0.5, torch.rand(3, count)
    result = model.train()(pictures, targets)
    assert result.shape == pictures.shape
    assert torch.allclose(result[1:2], model.eval()(pictures[1:2], targets[1:2]), atol=1e-4)
    assert (result - model(pictures, targets + 1))[..., 28:36, 28:36].abs().mean() > 1e-3
    model.save_pretrained("saved")
    loaded = ClsGAN.from_pretrained("saved")
    assert loaded.config == model.config and loaded(pictures, targets).allclose(result, atol=1e-5)


def test_the_paper_preset_has_the_published_sizes():
    preset = preset_for("paper", "faces", attributes(13), 200_000)
    with torch.device("meta"):
        generator, critic = ClsGAN(preset.model).generator, PixelCritic(preset.recipe.critic_widths, 128, 13)
        assert generator.encode(torch.zeros(1, 3, 128, 128))[-1].shape == (1, 512, 16, 16)
    millions = [
        sum(p.numel() for p in net.parameters()) / 1e6 for net in (generator, generator.attribute_encoder, critic)
    ]
    assert (millions[0] - millions[1], millions[2]) == pytest.approx((10.2, 44.8), abs=0.1)


def test_eq2_mixes_by_channel():
    mix, shortcut, branch = Mix(3, "weighted"), torch.randn(2, 3, 4, 4), torch.randn(2, 3, 4, 4)
    assert mix(shortcut, branch).allclose(mix.alpha * shortcut + (1 - mix.alpha) * branch, atol=1e-6)


def test_the_adversarial_classifier_reads_only_the_first_logit_of_a_fake():
    real, fake, labels = torch.randn(4, 3), torch.randn(4, 3, requires_grad=True), torch.eye(4, 2)
    whole = F.binary_cross_entropy_with_logits(real, F.pad(labels, (1, 0), value=1), reduction="sum")
    first = F.binary_cross_entropy_with_logits(fake[:, 0], torch.zeros(4), reduction="sum")
    loss = losses.classifier_loss(real, fake, labels, adversarial=True)
    assert loss.allclose((whole + first) / 4)
    assert losses.edit_class_loss(real, labels, adversarial=True).allclose(whole / 4)
    assert not torch.autograd.grad(loss, fake)[0][:, 1:].any()
    assert not losses.classifier_loss(real, fake, labels, adversarial=False).requires_grad


def test_gradient_penalties_of_linear_critics():
    real, fake = torch.randn(2, 5, 1, 2, 2)
    penalties = losses.gradient_penalties(lambda x: (0 * x + 0.5, 0 * x + 2), real, fake)  # of length 1 and 4
    assert [penalty.item() for penalty in penalties] == pytest.approx([0, 9])


@pytest.mark.parametrize("size", [16, 22])
def test_the_critics_slopes_and_their_penalty_are_autograds(size):
    critic, pictures = PixelCritic((4, 6, 8), size, 3), torch.randn(2, 3, size, size, requires_grad=True)
    theirs = [torch.autograd.grad(output.sum(), pictures, create_graph=True)[0] for output in critic(pictures)]
    ours, weights = critic.slopes(pictures.detach(), 2), list(critic.parameters())
    torch.testing.assert_close(list(ours), theirs)
    torch.testing.assert_close(critic.slopes(pictures.detach(), 1), ours[:1])
    lessons = (torch.autograd.grad(torch.stack(x).norm(), weights, materialize_grads=True) for x in (ours, theirs))
    torch.testing.assert_close(*lessons)


def test_the_paper_generators_quick_layers_equal_the_plain_ones():
    generator = ClsGAN(ClsGANConfig(attributes(2), size=32, network=NetworkConfig("paper", *SHAPES["paper"]))).generator
    output, norm, x = generator.output, generator.content_encoder[0][1], torch.randn(2, 4, 12, 20)
    assert output(x).allclose(F.conv2d(x, output.weight, output.bias, padding=3), atol=1e-5)
    assert norm(x).allclose(F.instance_norm(x), atol=1e-5)
    doubling, x = generator.decoder[0][0].branch[0][0], torch.randn(2, 8 + 2, 3, 5)
    assert doubling(x).allclose(F.conv_transpose2d(x, doubling.weight, doubling.bias, 2, 1), atol=1e-5)
