"""The benchmark's jobs for the bundled models: Python and the commands."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Job, cli
from PIL import Image

from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from cls_gan.examples import PORTRAIT
from cls_gan.model import ClsGAN
from gan_kit.devices import best_device
from gan_kit.images import read_image, save_generated

GLASSES = {"Eyeglasses": 1.0}


def outfit_jobs(folder: Path, peer: dict[str, Any]) -> Iterator[Job]:
    model, small = BCGAN.from_pretrained("upper-to-lower", map_location=best_device()), example_paths("upper")[0]
    top, bottoms, large = read_image(small), example_paths("lower"), large_garment(folder)
    if "generate" in peer:
        yield Job("peer, n = 32", partial(peer["generate"], top, 32), 32, runs=2)
    for n in (1, 8, 32, 256):
        yield Job(f"`generate`, n = {n}", partial(model.generate, top, n, 0), n)
    yield Job("`generate`, n = 8, 12-megapixel JPEG", partial(model.generate, large, 8, 0))
    yield Job("`generate`, n = 8, black", partial(model.generate, top, 8, 0, color="black"))
    yield Job("`generate`, n = 8, navy skirts", partial(model.generate, top, 8, 0, category="skirt", color="navy"))
    yield Job("`generate`, n = 8, `like`", partial(model.generate, top, 8, 0, like=bottoms[0]))
    yield Job("`interpolate`, 5 steps", partial(model.interpolate, top, 0))
    yield Job("`rank`, 1,000 framed files", partial(model.rank, top, bottoms * (1000 // len(bottoms))), 1000)
    command = partial(cli, "bc_gan", folder)
    yield Job("`bc-gan --help`", command("--help"))
    for size, photo in (("128 px", small), ("12-megapixel JPEG", large)):
        yield Job(f"`bc-gan match`, {size}", command("match", photo))
    yield Job("`bc-gan interpolate`", command("interpolate", small), runs=2)
    yield Job("`bc-gan rank`, 100 files", command("rank", small, *bottoms * 25), runs=2)


def photo_jobs(folder: Path, peer: dict[str, Any]) -> Iterator[Job]:
    model, painter = (ClsGAN.from_pretrained(name, map_location=best_device()) for name in ("celeba", "paintings"))
    photo, crop, each = read_image(PORTRAIT), aligned_face(), [{name: 1.0} for name in model.attributes]
    large, out = large_portrait(folder), folder / "out.jpg"
    for n in (1, len(each)):
        runs = 20 // n + 3
        if "edit" in peer:
            yield Job(f"peer, an aligned face, n = {n}", partial(peer["edit"], crop, n), n, runs)
        yield Job(f"`edit_many`, the same, n = {n}", partial(model.edit_many, crop, each[:n], aligned=True), n, runs)
    yield Job("`predict`, 512 px", partial(model.predict, photo))
    yield Job("`edit`, 512 px", partial(model.edit, photo, GLASSES))
    yield Job("`edit`, 512 px, 13 calls", lambda: [model.edit(photo, edits) for edits in each])
    yield Job("`edit_many`, 512 px, n = 13", partial(model.edit_many, photo, each))
    yield Job("`sweep`, 512 px, 9 steps", partial(model.sweep, photo, "Mustache"))
    yield Job("`edit` to Monet, 512 px", partial(painter.edit, photo, {"monet": 1}))
    yield Job("Pillow opening and saving a 12-megapixel JPEG", lambda: Image.open(large).save(out, quality=95))
    yield Job("`edit` of that, file to file", lambda: save_generated(model.edit(large, GLASSES), out))
    yield Job("`edit` of that to Monet, file to file", lambda: save_generated(painter.edit(large, {"monet": 1}), out))
    command = partial(cli, "cls_gan", folder)
    yield Job("`cls-gan --help`", command("--help"))
    for size, path in (("512 px", PORTRAIT), ("12-megapixel JPEG", large)):
        yield Job(f"`cls-gan edit`, {size}", command("edit", path, "--add", "eyeglasses"))
    yield Job("`cls-gan edit` to Monet, 512 px", command("edit", PORTRAIT, "--add", "monet"), runs=2)
    yield Job("`cls-gan predict`, 512 px", command("predict", PORTRAIT), runs=2)
    yield Job("`cls-gan sweep`, 512 px", command("sweep", PORTRAIT, "mustache"), runs=2)


def aligned_face() -> Image.Image:
    return read_image(PORTRAIT).resize((128, 128), box=(120, 0, 330, 210))


def large_garment(folder: Path) -> Path:
    """The garment as a camera would give it: large, off-centre, on an off-white backdrop."""
    path, framed = folder / "large.jpg", example_paths("upper")[0]
    garment, photo = read_image(framed).resize((1800, 1800)), Image.new("RGB", (3000, 4000), (232, 228, 220))
    photo.paste(garment, (500, 900), Image.fromarray(np.asarray(garment).min(2) < 245))
    photo.save(path, quality=92)
    return path


def large_portrait(folder: Path) -> Path:
    """The portrait enlarged to 3000 x 4000, with a sensor's grain. The head's square is 1,600 px wide."""
    path, photo = folder / "portrait.jpg", read_image(PORTRAIT)
    pixels = np.asarray(photo.resize((3000, 4000), box=(40, 0, 424, 512)), np.int16)
    grain = np.random.default_rng(0).integers(-4, 5, (4000, 3000, 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return path
