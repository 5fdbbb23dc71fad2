"""The one image reader and writer. Every interface goes through it."""

import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from gan_kit.files import replacing

pillow_heif.register_heif_opener()

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP")
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".gif", ".tif", ".tiff", ".bmp"}
MAX_PIXELS = 120_000_000
GENERATED = "AI-generated with Makeover"


def read_image(source: ImageLike | BinaryIO, at_least: int | None = None) -> Image.Image:
    """An upright 8-bit sRGB picture on white, with no metadata.

    With `at_least`, a large JPEG file may be decoded at a smaller scale that keeps so many pixels a side.
    """
    if isinstance(source, np.ndarray):
        return _to_rgb(_from_array(source))
    if not isinstance(source, str | os.PathLike | Image.Image | io.IOBase):
        raise ValueError(f"an image is a path, a PIL image or a uint8 array, not {type(source).__name__}")
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the image"
    try:
        if isinstance(source, Image.Image):
            return _to_rgb(source)
        # Pillow warns from 89 megapixels on; `_to_rgb` holds our own limit.
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(source, formats=FORMATS)
        with opened:
            return _to_rgb(opened, at_least)
    except FileNotFoundError:
        raise FileNotFoundError(f"{name} does not exist") from None
    except UnidentifiedImageError:
        raise OSError(f"{name} is not an image of a supported kind ({', '.join(FORMATS)})") from None
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError, ImageCms.PyCMSError) as error:
        raise OSError(f"cannot read {name}: {error}") from error


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"an image array is uint8, (height, width[, 3 or 4]); got {array.dtype} {array.shape}")
    return Image.fromarray(array)


def _to_rgb(image: Image.Image, at_least: int | None = None) -> Image.Image:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} pixels is empty or over {MAX_PIXELS // 10**6} megapixels")
    if at_least:
        image.draft(None, (at_least, at_least))
    profile = image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if profile:
        image = _to_srgb(image, ImageCms.ImageCmsProfile(io.BytesIO(profile)))
    if image.mode != "RGB":
        image = image.convert("RGBA").convert("RGB") if alpha else image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    image.getexif().clear()
    image.info = {}
    return image


def _to_srgb(image: Image.Image, profile: ImageCms.ImageCmsProfile) -> Image.Image:
    mode = {"GRAY": "L", "CMYK": "CMYK"}.get(profile.profile.xcolor_space.strip(), "RGB")
    converted = ImageCms.profileToProfile(
        image.convert(mode), profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
    )
    return converted or image


def list_images(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, sorted, without hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def save_generated(image: Image.Image, path: Path, **options: Any) -> None:
    """Write a picture whose only metadata says that it is generated. A failure spares a file that was there."""
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = GENERATED
    exif[ExifTags.Base.Software] = "Makeover"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".gif":  # which holds no EXIF
        options["comment"] = GENERATED
    if path.suffix.lower() not in (".tif", ".tiff"):  # which is lossless, and refuses a quality
        options["quality"] = 95
    options |= {"exif": exif, "compress_level": 3}
    if path.exists():
        with replacing(path) as scratch:
            image.save(scratch, Image.registered_extensions()[path.suffix.lower()], **options)
    else:
        image.save(path, **options)


def contact_sheet(rows: Sequence[Sequence[Image.Image]]) -> Image.Image:
    """Equally sized pictures in a grid."""
    width, height = rows[0][0].size
    sheet = Image.new("RGB", (width * max(map(len, rows)), height * len(rows)), "white")
    for y, row in enumerate(rows):
        for x, image in enumerate(row):
            sheet.paste(image, (x * width, y * height))
    return sheet
