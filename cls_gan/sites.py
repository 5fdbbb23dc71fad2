"""The parts of a photo that a model edits: each chosen face, or the whole of it."""

from dataclasses import dataclass
from typing import Literal

from PIL import Image
from torch import Tensor

from cls_gan.alignment import Placement, aligned_crop, unaligned
from cls_gan.config import ClsGANConfig
from cls_gan.detection import Face, NoFaceError, find_faces
from cls_gan.pasting import paste
from gan_kit.arguments import whole_number
from gan_kit.tensors import to_tensor

FaceChoice = int | Literal["all"] | Face

SCENE_SCALES = (0.5, 1.5)  # a scene's short side is brought within these multiples of the training size
LONGEST_SCENE = 8  # and its long side within this one


@dataclass(frozen=True)
class Site:
    picture: Tensor  # what the network sees, as a batch of one
    placement: Placement | None = None  # None is the whole photo

    def apply(self, maps: Tensor, canvases: list[Image.Image]) -> None:
        """Paste a batch of edits, each into its own copy of the photo."""
        box = (0, 0, *canvases[0].size)
        if self.placement:
            box = self.placement.bounds(canvases[0].size)
            maps = unaligned(maps, self.placement, box)
        for canvas, own in zip(canvases, maps, strict=True):
            paste(canvas, own, box)


def find_sites(photo: Image.Image, config: ClsGANConfig, face: FaceChoice, aligned: bool, name: str) -> list[Site]:
    if config.subject == "scenes":
        return [_whole(photo, _scene_size(photo.size, config))]
    if not aligned:
        return [Site(aligned_crop(photo, f.placement, config.size), f.placement) for f in _choose(photo, face, name)]
    if photo.width != photo.height:
        raise ValueError(f"an aligned face is a square crop, but {name} is {photo.width} x {photo.height}")
    return [_whole(photo, (config.size, config.size))]


def _whole(photo: Image.Image, size: tuple[int, int]) -> Site:
    return Site(to_tensor([photo.resize(size, Image.Resampling.BICUBIC, reducing_gap=3.0)]))


def _scene_size(size: tuple[int, int], config: ClsGANConfig) -> tuple[int, int]:
    least, most = (scale * config.size / min(size) for scale in SCENE_SCALES)
    scale, stride = min(max(1, least), most, LONGEST_SCENE * config.size / max(size)), config.network.stride
    width, height = (max(2, round(side * scale / stride)) * stride for side in size)
    return width, height


def _choose(photo: Image.Image, face: FaceChoice, name: str) -> list[Face]:
    if isinstance(face, Face):
        return [face]
    index = None if face == "all" else whole_number('face, unless it is "all",', face, 0)
    faces = find_faces(photo, only_largest=index == 0)
    if not faces:
        raise NoFaceError(f"no face was found in {name}")
    if index is not None and index >= len(faces):
        raise ValueError(f"there is no face {index} in {name}: it has {len(faces)}, counted from 0 by size")
    return faces if index is None else [faces[index]]
