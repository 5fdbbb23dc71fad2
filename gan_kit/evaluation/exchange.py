"""Handing inputs to another method, and finding what it made of them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from gan_kit.evaluation.results import MODEL
from gan_kit.hub import CONFIG
from gan_kit.images import list_images, read_image

INPUT_NAME = re.compile(r"\d{5,}-[0-9a-f]{6}")


def input_name(index: int, picture: np.ndarray) -> str:
    """It changes with the picture, so results for another set or split are not taken for this one's."""
    return f"{index:05d}-{hashlib.sha256(picture.tobytes()).hexdigest()[:6]}"


def write_pictures(folder: Path, pictures: Iterable[np.ndarray]) -> list[str]:
    """Returns their names, without the suffix."""
    folder.mkdir(parents=True)
    names = []
    for index, picture in enumerate(pictures):
        names.append(input_name(index, picture))
        Image.fromarray(picture).save(folder / f"{names[-1]}.png", compress_level=1)
    return names


def results_by_input(folder: Path) -> dict[str, list[Path]]:
    """The pictures in and below a folder, under the input whose name stands anywhere in their path."""
    found = defaultdict(list)
    for path in list_images(folder):
        if name := INPUT_NAME.search(path.relative_to(folder).as_posix()):
            found[name[0]].append(path)
    return found


def read_results(paths: Sequence[Path], size: int, resampling: Image.Resampling) -> np.ndarray:
    pictures = [read_image(path) for path in paths]
    for path, picture in zip(paths, pictures, strict=True):
        if picture.width != picture.height:
            raise ValueError(f"{path} is {picture.width} x {picture.height}: a result is one square picture")
    return np.array([picture.resize((size, size), resampling) for picture in pictures])


def named_methods(arguments: Sequence[str], taken: Collection[str]) -> dict[str, str | Path]:
    """From each `NAME=PLACE` or `PLACE`: a model as `from_pretrained` takes it, or the Path of a folder of results."""
    methods: dict[str, str | Path] = {}
    for argument in arguments:
        name, _, place = ("", "", argument) if Path(argument).exists() else argument.partition("=")
        name, path = (name, Path(place).expanduser()) if place else ("", Path(name))
        if (name := name or path.resolve().name) in (MODEL, *taken, *methods):
            raise ValueError(f"the name {name!r} is taken: write --method NAME={path}, with another")
        if (path / "model" / CONFIG).is_file():
            path /= "model"
        methods[name] = path if path.is_dir() and not (path / CONFIG).is_file() else str(path)
    return methods
