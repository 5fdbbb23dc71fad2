"""One visitor's photo and the sliders that they have moved. It holds no pixels, so a visitor costs no memory."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from PIL import Image

from cls_gan.alignment import Placement
from cls_gan.attributes import Edits
from cls_gan.detection import Face, NoFaceError
from cls_gan.folders import result_name
from cls_gan.model import ClsGAN
from cls_gan.sites import FaceChoice
from cls_gan.sweeps import for_viewing, save_sweep
from gan_kit.images import read_image, save_generated
from gan_kit.web import download_path

ALL_FACES = -1
SWEEP_SIDE = 320


@dataclass(frozen=True)
class Sitting:
    path: str
    faces: list[Face]  # in the photo as `for_viewing` gives it; none for a scene
    choice: int = 0
    estimates: dict[str, float] = field(default_factory=dict)
    edits: dict[str, float] = field(default_factory=dict)

    @property
    def face(self) -> FaceChoice:
        return "all" if self.choice == ALL_FACES or not self.faces else self.faces[self.choice]


def begin(model: ClsGAN, path: str) -> Sitting:
    faces = model.faces(for_viewing(path)) if model.config.subject == "faces" else []
    if model.config.subject == "faces" and not faces:
        raise NoFaceError("no face was found in the photo")
    return choose(model, Sitting(path, faces), 0)


def choose(model: ClsGAN, sitting: Sitting, choice: int) -> Sitting:
    """Start over on one face, or on all with the sliders of the largest."""
    face = sitting.faces[max(0, choice)] if sitting.faces else 0
    return replace(sitting, choice=choice, estimates=model.predict(for_viewing(sitting.path), face=face), edits={})


def move(model: ClsGAN, sitting: Sitting, name: str, value: float) -> Sitting:
    """The last slider moved wins over its rivals."""
    attributes = model.config.attributes
    rivals = {
        other
        for other, rival in zip(attributes.names, attributes.rivals()[attributes.index(name)], strict=True)
        if rival
    }
    kept = {other: old for other, old in sitting.edits.items() if not (other in rivals and value > 0.5)}
    return replace(sitting, edits=kept | {name: value})


def slider_values(model: ClsGAN, sitting: Sitting) -> list[float]:
    attributes, estimates = model.config.attributes, torch.tensor([list(sitting.estimates.values())])
    values = estimates + attributes.difference(attributes.wishes(sitting.edits)[None], estimates)
    return [round(value, 2) for value in values[0].tolist()]


def before_and_after(model: ClsGAN, sitting: Sitting) -> tuple[Image.Image, Image.Image]:
    photo = for_viewing(sitting.path)
    return photo, model.edit(photo, sitting.edits, face=sitting.face) if sitting.edits else photo


def full_size(model: ClsGAN, sitting: Sitting) -> str:
    photo, face = read_image(sitting.path), sitting.face
    if isinstance(face, Face):
        enlarged = Placement(0, max(photo.size) / max(for_viewing(sitting.path).size))
        face = replace(face, placement=enlarged.after(face.placement))
    return edited_file(model, photo, sitting.path, sitting.edits, face)


def edited_file(model: ClsGAN, photo: Image.Image, name: str, edits: Edits, face: FaceChoice) -> str:
    path = download_path(result_name(Path(name).with_stem(f"{Path(name).stem[:100]}-edited")).name)
    save_generated(model.edit(photo, edits, face=face), path)
    return str(path)


def sweep_files(model: ClsGAN, sitting: Sitting, name: str) -> list[str]:
    """A strip and an animation, of the head alone if one face is chosen."""
    photo = for_viewing(sitting.path)
    box = sitting.face.placement.bounds(photo.size) if isinstance(sitting.face, Face) else None
    frames = [frame.crop(box) for frame in model.sweep(photo, name, face=sitting.face)]
    for frame in frames:
        frame.thumbnail((SWEEP_SIDE, SWEEP_SIDE))
    paths = [download_path("sweep.png"), download_path("sweep.gif")]
    for path in paths:
        save_sweep(frames, path)
    return [str(path) for path in paths]
