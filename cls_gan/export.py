"""ClsGAN as one ONNX graph: square crops and wishes in, edits and E_a's estimates out."""

from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn

from cls_gan.examples import PORTRAIT
from cls_gan.model import ClsGAN
from gan_kit.export import write_onnx
from gan_kit.images import read_image
from gan_kit.tensors import to_tensor


class _Graph(nn.Module):
    def __init__(self, model: ClsGAN) -> None:
        super().__init__()
        self.generator, self.config = model.generator, model.config

    def forward(self, crops: Tensor, wishes: Tensor) -> tuple[Tensor, Tensor]:
        attributes, content = self.config.attributes, self.generator.encode(crops)
        estimates = attributes.probabilities(self.generator.attribute_logits(content))
        difference = self.config.gain * attributes.push(wishes, estimates)
        return self.generator.decode(content, difference).pictures.clamp(-1, 1), estimates


def export(model: ClsGAN, path: Path) -> float:
    crop = read_image(PORTRAIT).resize((model.config.size,) * 2, Image.Resampling.BICUBIC)

    def example(count: int) -> dict[str, Tensor]:
        names = (model.attributes[index % len(model.attributes)] for index in range(count))
        wishes = torch.stack([model.config.attributes.wishes({name: 1.0}) for name in names])
        return {"crops": to_tensor([crop] * count).contiguous(), "wishes": wishes}

    facts = {"attributes": model.attributes, "about": model.about}
    return write_onnx(_Graph(model), example, ["pictures", "estimates"], facts, path)
