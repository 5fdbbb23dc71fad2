"""Editing a folder of photos into another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from gan_kit.files import unused
from gan_kit.images import list_images, save_generated

KEPT_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}


@dataclass
class FolderResult:
    written: dict[Path, Path] = field(default_factory=dict)  # each photo, and the file of its result
    problems: dict[Path, str] = field(default_factory=dict)  # each photo left out, and why


def result_name(photo: Path) -> Path:
    """A result keeps its photo's format if every program opens that, and is a PNG otherwise."""
    return photo if photo.suffix.lower() in KEPT_SUFFIXES else photo.with_suffix(".png")


def edit_folder(folder: Path, out: Path, edit: Callable[[Path], Image.Image]) -> FolderResult:
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder")
    if out.is_file():
        raise NotADirectoryError(f"{out} is a file; a folder's results go into a folder")
    inside = folder.resolve() in out.resolve().parents  # then earlier results are not photos to edit
    paths = [path for path in list_images(folder) if not (inside and out.resolve() in path.resolve().parents)]
    if not paths:
        raise ValueError(f"{folder} holds no pictures")
    result = FolderResult()
    for path in tqdm(paths, "editing", unit="photo", disable=None):
        try:
            edited = edit(path)
        except (ValueError, OSError) as error:
            result.problems[path] = str(error)
        else:
            result.written[path] = unused(out / result_name(path.relative_to(folder)))
            save_generated(edited, result.written[path])
    return result
