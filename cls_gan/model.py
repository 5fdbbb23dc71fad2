"""ClsGAN as users call it: photos in, photos out."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cls_gan.attributes import Edits
from cls_gan.cards import clsgan_card
from cls_gan.config import ClsGANConfig
from cls_gan.detection import Face, find_faces
from cls_gan.folders import FolderResult, edit_folder
from cls_gan.networks.generator import Edited, Generator
from cls_gan.networks.paper import PaperGenerator
from cls_gan.networks.residual import ResidualGenerator
from cls_gan.pasting import edit_maps
from cls_gan.sites import FaceChoice, Site, find_sites
from gan_kit.arguments import whole_number
from gan_kit.devices import fast_precision
from gan_kit.hub import HubModel
from gan_kit.images import ImageLike, read_image

BATCH_PIXELS = 2**18  # of the edits that are decoded at once


class ClsGAN(HubModel):
    """Changes named attributes of a portrait, or the season or painter of a scene.

    `face` is 0 for the largest face, 1 for the next, "all", or one of `faces(image)`.
    `aligned=True` says that the image is already the model's square crop. A model of scenes ignores both.
    """

    kind = "cls-gan"
    config_class = ClsGANConfig
    bundled = Path(__file__).parent / "pretrained"
    config: ClsGANConfig

    def __init__(self, config: ClsGANConfig) -> None:
        super().__init__(config)
        count = len(config.attributes.names)
        self.generator: Generator = (
            PaperGenerator(config.network, count)
            if config.network.design == "paper"
            else ResidualGenerator(config.network, count, config.size if config.subject == "faces" else None)
        )
        self.generator.to(memory_format=torch.channels_last)

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.config.attributes.names

    def card(self) -> str:
        return clsgan_card(self.config, self.about)

    def forward(self, pictures: Tensor, targets: Tensor) -> Tensor:
        """G(x, l) as in the paper, for tensors in [-1, 1] and a whole label for each."""
        content, estimates = self._encode(pictures)
        return self.generator.decode(content, targets - estimates).pictures.clamp(-1, 1)

    def faces(self, image: ImageLike) -> list[Face]:
        """The faces in a photo, the largest first. Each has a `.box`."""
        return find_faces(read_image(image))

    @torch.inference_mode()
    def predict(self, image: ImageLike, *, face: int | Face = 0, aligned: bool = False) -> dict[str, float]:
        """How likely each attribute is, from 0 to 1."""
        if face == "all":
            raise ValueError("predict reads one face at a time: pass each of `faces(image)` as `face`")
        (site,) = self._read(image, face, aligned)[1]
        with fast_precision(self.device):
            _, estimates = self._encode(site.picture.to(self.device))
        return dict(zip(self.attributes, estimates[0].tolist(), strict=True))

    def edit(self, image: ImageLike, edits: Edits, *, face: FaceChoice = 0, aligned: bool = False) -> Image.Image:
        """The photo, at its own size, with these values: 0 is absent, 1 is present, and -1 to 2 go beyond."""
        return self.edit_many(image, [edits], face=face, aligned=aligned)[0]

    @torch.inference_mode()
    def edit_many(
        self, image: ImageLike, requests: Sequence[Edits], *, face: FaceChoice = 0, aligned: bool = False
    ) -> list[Image.Image]:
        """One `edit` of the photo for each request. The photo is read, searched and encoded once."""
        attributes = self.config.attributes
        if not requests:
            return []
        wishes = torch.stack([attributes.wishes(edits) for edits in requests])
        photo, sites = self._read(image, face, aligned)
        results = [photo, *(photo.copy() for _ in requests[1:])]
        for site in sites:
            picture = site.picture.to(self.device)
            with fast_precision(self.device):
                content, estimates = self._encode(picture)
            differences = (self.config.gain * attributes.push(wishes, estimates.cpu())).to(self.device)
            batch = max(1, BATCH_PIXELS // picture[0, 0].numel())
            for start in range(0, len(results), batch):
                with fast_precision(self.device):
                    edited = self._decode(content, differences[start : start + batch])
                site.apply(edit_maps(picture, edited).cpu(), results[start : start + batch])
        return results

    def sweep(
        self,
        image: ImageLike,
        attribute: str,
        steps: int = 9,
        *,
        start: float = 0.0,
        stop: float = 1.6,
        face: FaceChoice = 0,
        aligned: bool = False,
    ) -> list[Image.Image]:
        """The photo with one attribute at evenly spaced values. The defaults are those of the paper's Fig. 6."""
        values = np.linspace(start, stop, whole_number("steps", steps, 2)).tolist()
        return self.edit_many(image, [{attribute: value} for value in values], face=face, aligned=aligned)

    def edit_folder(
        self,
        folder: str | os.PathLike[str],
        edits: Edits,
        out: str | os.PathLike[str],
        *,
        face: FaceChoice = 0,
        aligned: bool = False,
    ) -> FolderResult:
        """Edit every picture in and below `folder` into `out`. A bad file joins `.problems` and stops nothing."""
        self.config.attributes.wishes(edits)  # a bad request is one error, not one a file
        return edit_folder(Path(folder), Path(out), lambda path: self.edit(path, edits, face=face, aligned=aligned))

    def _read(self, image: ImageLike, face: FaceChoice, aligned: bool) -> tuple[Image.Image, list[Site]]:
        photo = read_image(image)
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "the photo"
        return photo, find_sites(photo, self.config, face, aligned, name)

    def _decode(self, content: list[Tensor], differences: Tensor) -> Edited:
        """The residual design makes combined edits one after another, since in one pass they weaken each other."""
        if self.config.network.design == "paper":
            return self.generator.decode(content, differences)
        turns = [self.config.attributes.in_turn(difference) for difference in differences]
        edited = self.generator.decode(content, torch.stack([parts[0] for parts in turns]))
        for picture, detail, parts in zip(edited.pictures[:, None], edited.detail[:, None], turns, strict=True):
            for part in parts[1:]:
                later = self.generator.decode(self.generator.encode(picture.clamp(-1, 1)), part[None])
                picture.copy_(later.pictures)
                detail.clamp_(min=0).mul_(later.detail)
        return edited

    def _encode(self, pictures: Tensor) -> tuple[list[Tensor], Tensor]:
        content = self.generator.encode(pictures)
        return content, self.config.attributes.probabilities(self.generator.attribute_logits(content))
