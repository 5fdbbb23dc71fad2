"""BC-GAN as one ONNX graph: a framed garment and noise in, matches and their scores out."""

from pathlib import Path

import torch
from torch import Tensor, nn

from bc_gan.examples import example_paths
from bc_gan.framing import read_garment
from bc_gan.model import BCGAN
from gan_kit.export import write_onnx
from gan_kit.tensors import to_tensor


class _Graph(nn.Module):
    def __init__(self, model: BCGAN) -> None:
        super().__init__()
        self.model = model

    def forward(self, garment: Tensor, z: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        model = self.model
        look = model.given_look(garment)
        _, w = model.encode(look if model.config.flow == "latent" else garment, z, noise)
        pictures = model.stylegan.synthesis(w, noise).clamp(-1, 1)
        return pictures, model.scorer.score(look, model.made_look(pictures))


def export(model: BCGAN, path: Path) -> float:
    garment = to_tensor([read_garment(example_paths("upper")[0], model.config.stylegan.size)]).contiguous()

    def example(count: int) -> dict[str, torch.Tensor]:
        z, noise = (part.contiguous() for part in model.draw_noise(range(count)))
        return {"garment": garment, "z": z, "noise": noise}

    facts = {"direction": model.config.direction, "about": model.about}
    return write_onnx(_Graph(model), example, ["pictures", "scores"], facts, path)
