"""A sweep as one picture to look at: a strip, or an animation."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from gan_kit.images import ImageLike, contact_sheet, read_image, save_generated

VIEWING_SIDE = 1024
FRAME_MILLISECONDS = 150


def for_viewing(image: ImageLike) -> Image.Image:
    photo = read_image(image, at_least=VIEWING_SIDE)
    photo.thumbnail((VIEWING_SIDE, VIEWING_SIDE))
    return photo


def save_sweep(frames: Sequence[Image.Image], path: Path) -> None:
    """A .gif plays the frames forth and back; any other file holds them side by side."""
    if path.suffix.lower() == ".gif":
        later = [*frames[1:], *frames[-2:0:-1]]
        save_generated(frames[0], path, save_all=True, append_images=later, duration=FRAME_MILLISECONDS, loop=0)
    else:
        save_generated(contact_sheet([frames]), path)
