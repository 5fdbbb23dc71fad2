"""Finding faces and their landmarks, with MTCNN."""

from dataclasses import dataclass

import torch
from PIL import Image

from cls_gan import mtcnn
from cls_gan.alignment import LANDMARKS, Placement, aligned_crop, fit_placement

# Long sides at which to look, in turn. Each finds faces down to 20 of its pixels, and costs by its area.
QUICK_SCAN, THOROUGH_SCANS = 256, (1024, 2048)
CONFIDENCE = 0.9
LOOK_SIDE, LOOK_BOX = 68, (10, 17, 58, 65)  # a small aligned crop, and the 48 px of it that MTCNN's last network reads


class NoFaceError(ValueError):
    pass


@dataclass(frozen=True)
class Face:
    box: tuple[int, int, int, int]  # left, top, right, bottom, in the photo's pixels
    placement: Placement


@torch.no_grad()
def find_faces(photo: Image.Image, only_largest: bool = False) -> list[Face]:
    """The faces in a photo, the largest first."""
    for scan in (QUICK_SCAN,) * only_largest + THOROUGH_SCANS:
        shrink = max(1.0, max(photo.size) / scan)
        size = max(1, round(photo.width / shrink)), max(1, round(photo.height / shrink))
        if min(size) > mtcnn.SMALLEST_FACE:
            faces = []
            for box, marks in mtcnn.detect(photo.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.5)):
                if placement := _refined(photo, fit_placement(marks * shrink)):
                    left, top, right, bottom = (box * shrink).clip(0, photo.size * 2).round()
                    faces.append(Face((int(left), int(top), int(right), int(bottom)), placement))
                    if only_largest:
                        break
            if faces:
                return faces
        if shrink == 1:
            break
    return []


def _refined(photo: Image.Image, placement: Placement) -> Placement | None:
    """Read the landmarks again from the upright face and its mirror image, so that tilt and size leave no trace."""
    left, top, right, bottom = LOOK_BOX
    for _ in range(2):
        look = aligned_crop(photo, placement, LOOK_SIDE)[..., top:bottom, left:right]
        verdicts, _, points = mtcnn.run("onet", torch.cat([look, look.flip(3)]))
        seen, mirrored = points.view(2, 2, len(LANDMARKS)).mT.numpy()
        marks = (seen + mirrored[[1, 0, 2, 4, 3]] * (-1, 1) + (1, 0)) / 2
        placement = placement.after(fit_placement((marks * (right - left) + (left, top)) / LOOK_SIDE))
    return placement if verdicts.mean() >= CONFIDENCE else None
