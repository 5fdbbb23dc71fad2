"""Framing a garment as the training photos are: centred on white, in a square that it nearly fills."""

import warnings

import numpy as np
from PIL import Image

from gan_kit.images import ImageLike, read_image

FILL = 0.885  # the garment's longer side, as a share of the frame
SEARCH_SIZE = 256  # the garment is looked for in a copy this large
MIN_CONTRAST = 4.0  # in 8-bit levels: anything closer to the backdrop is backdrop
BUSY_SHARE = 0.25  # a backdrop is not plain if more of the border than this departs from it


class BusyBackdropWarning(UserWarning):
    """The garment could not be told from what is behind it, so the whole photo was used."""


def read_garment(source: ImageLike, size: int) -> Image.Image:
    """Read a photo and frame its garment at `size` pixels."""
    name = "the image" if isinstance(source, Image.Image | np.ndarray) else str(source)
    return resized(frame(read_image(source, at_least=4 * size), 4 * size, name), size)


def resized(framed: Image.Image, size: int) -> Image.Image:
    return framed.resize((size, size), Image.Resampling.LANCZOS)


def frame(photo: Image.Image, at_most: int, name: str = "the image") -> Image.Image:
    """Crop to the garment, whiten a plain backdrop and pad to a square. A framed photo comes back as it is."""
    small = _shrunk(photo, SEARCH_SIZE)
    pixels = np.asarray(small)
    if _is_framed(pixels):
        return _shrunk(photo, at_most)
    if min(small.size) < 8:
        raise ValueError(f"{name} is too small or too narrow to show a garment: {photo.width} x {photo.height} pixels")
    mask = _garment_mask(pixels.astype(np.float32))
    if mask is None:
        warnings.warn(
            f"the backdrop of {name} is not plain, so it counts as garment; a plain one gives better matches",
            BusyBackdropWarning,
            stacklevel=3,
        )
        mask = np.ones(pixels.shape[:2], bool)
    matte = Image.fromarray(mask).convert("L")
    if not (box := matte.getbbox()):
        raise ValueError(f"found no garment in {name}: nothing stands out from the backdrop")
    zoom = photo.width / small.width, photo.height / small.height
    left, top, right, bottom = (round(edge * zoom[i % 2]) for i, edge in enumerate(box))
    garment = _shrunk(photo.crop((left, top, right, bottom)), round(at_most * FILL))
    side = round(max(garment.size) / FILL)
    canvas = Image.new("RGB", (side, side), "white")
    corner = (side - garment.width) // 2, (side - garment.height) // 2
    canvas.paste(garment, corner, matte.resize(garment.size, Image.Resampling.BILINEAR, box))
    return canvas


def _shrunk(photo: Image.Image, at_most: int) -> Image.Image:
    scale = at_most / max(photo.size)
    if scale >= 1:
        return photo
    size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
    return photo.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def _is_framed(pixels: np.ndarray) -> bool:
    side = len(pixels)
    box = Image.fromarray((pixels < 245).view(np.uint8)).getbbox()  # JPEG ringing stays above this
    if pixels.shape[1] != side or not box:
        return False
    left, top, right, bottom = (edge / side for edge in box)
    centred = max(abs(left + right - 1), abs(top + bottom - 1)) < 0.08
    return centred and abs(max(right - left, bottom - top) - FILL) < 0.07


def _garment_mask(pixels: np.ndarray) -> np.ndarray | None:
    """Where the garment is, or None if the backdrop is not plain."""
    from scipy import ndimage  # slow to import, and framed photos never need it

    smooth = ndimage.gaussian_filter(pixels, (0.7, 0.7, 0))
    border = np.ones(pixels.shape[:2], bool)
    border[3:-3, 3:-3] = False
    distance = np.abs(smooth - np.median(smooth[border], 0)).max(2)
    if (distance[border] < 1).mean() < 0.6:  # not one flat colour: allow for uneven light
        distance = np.abs(smooth - _lighting(smooth, border)).max(2)
    if (distance[border] > 4 * MIN_CONTRAST).mean() > BUSY_SHARE and (distance[border] < 1).mean() < 0.3:
        return None
    contrast = max(MIN_CONTRAST, 4 * float(np.median(distance[border])))
    # The backdrop is what can be reached from the border without crossing an edge or a change of colour.
    standing_out = distance > 3 * contrast
    for channel, faintest in ((pixels.mean(2), 0.6), (pixels[..., 0] - pixels[..., 2], 0.9)):  # light, and warmth
        slope = ndimage.gaussian_gradient_magnitude(channel, 1.0)
        standing_out |= slope > max(faintest, 5 * float(np.median(slope[border])))
    closed = ndimage.binary_closing(np.pad(standing_out, 4), iterations=2)
    filled = ndimage.binary_fill_holes(closed)[4:-4, 4:-4]
    solid = filled & ((distance > 3 * contrast) | ndimage.binary_erosion(filled, iterations=2))
    if solid.any() and np.median(distance[solid]) > 8 * contrast:  # a strong colour: its soft shadow is no garment
        solid &= ndimage.binary_fill_holes(distance > 2 * contrast)
    fringe = (distance < 0.5 * ndimage.maximum_filter(distance, 5)) & ~ndimage.binary_erosion(solid, iterations=2)
    solid &= ~fringe  # an edge lies half way up its slope
    parts, _ = ndimage.label(solid)
    areas = np.bincount(parts.ravel())
    areas[0] = 0
    return (areas > max(16, 0.1 * areas.max()))[parts]


def _lighting(pixels: np.ndarray, border: np.ndarray) -> np.ndarray:
    """The backdrop as a quadratic surface through the border, leaving out what touches the border."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in border.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], -1)
    edge_terms, edge = terms[border], pixels[border]
    error = np.abs(edge - np.median(edge, 0)).max(1)
    for _ in range(3):
        kept = error <= np.quantile(error, 0.8)
        coefficients = np.linalg.lstsq(edge_terms[kept], edge[kept], rcond=None)[0]
        error = np.abs(edge - edge_terms @ coefficients).max(1)
    return terms @ coefficients
