"""A trained StyleGAN with more channels, which at first draws what it drew before."""

from dataclasses import replace

import torch

from bc_gan.stylegan import StyledConv, StyleGAN, StyleGANConfig, ToRGB


def require_wider(old: StyleGANConfig, new: StyleGANConfig) -> None:
    alike = replace(new, widths=old.widths) == old and (new.size, new.widths[0]) == (old.size, old.widths[0])
    if not alike or any(now < before for now, before in zip(new.widths, old.widths, strict=True)):
        raise ValueError("model.stylegan is fixed by --init, except that its widths after the first may be raised")


@torch.no_grad()
def widened(old: StyleGAN, config: StyleGANConfig) -> StyleGAN:
    """The added channels are random, and nothing that was there reads them yet."""
    new = StyleGAN(config)
    new.about, weights = dict(old.about), new.state_dict()
    for name, learned in old.state_dict().items():
        weights[name][tuple(map(slice, learned.shape))] = learned
    for layer, before in zip(new.modules(), old.modules(), strict=True):
        if isinstance(layer, StyledConv | ToRGB):
            outputs, inputs = before.get_parameter("weight").shape[:2]
            layer.weight[:outputs, inputs:] = 0
            if isinstance(layer, ToRGB):  # it divides by the root of its width
                layer.weight.mul_((layer.weight.shape[1] / inputs) ** 0.5)
    return new
