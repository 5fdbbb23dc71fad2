"""python eval/benchmark.py [--peer ADAPTER.py]: time each feature through Python, the CLI and the web API.

An adapter is a file outside the repository. It defines `generate(image, n)`, `edit(image, n)` or both: a PIL image in,
`n` of them out.
"""

import runpy
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import gradio as gr
import numpy as np
from gradio_client import Client, handle_file
from PIL import Image

from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from bc_gan.web import app as outfit_app
from cls_gan.examples import PORTRAIT
from cls_gan.model import ClsGAN
from cls_gan.web import app as photo_app
from gan_kit.command_line import run_command
from gan_kit.images import read_image, save_generated
from gan_kit.web import serve

Job = tuple[str, Callable[[], object]]


@dataclass(frozen=True)
class Benchmark:
    """Print each job's best time. Compare figures within one run only."""

    peer: Path | None = None
    repeats: int = 3
    only: Literal["outfits", "photos"] | None = None

    def run(self) -> None:
        peer = runpy.run_path(str(self.peer)) if self.peer else {}
        print("| Work | ms |\n| --- | ---: |")
        with tempfile.TemporaryDirectory() as folder:
            jobs = [('`python -c "import torch"`', _python(Path(folder), "import torch"))]
            for group, more in (("outfits", _outfit_jobs), ("photos", _photo_jobs)):
                jobs += more(Path(folder), peer) if self.only in (None, group) else []
            for name, job in jobs:
                job()
                print(f"| {name} | {1000 * min(timeit.repeat(job, number=1, repeat=self.repeats)):.0f} |", flush=True)


def _outfit_jobs(folder: Path, peer: dict[str, Any]) -> Iterator[Job]:
    model, small = BCGAN.from_pretrained("upper-to-lower"), example_paths("upper")[0]
    top, bottoms, large = read_image(small), example_paths("lower"), _large_garment(small, folder / "large.jpg")
    if "generate" in peer:
        yield "peer, n = 32", partial(peer["generate"], top, 32)
    for n in (1, 8, 32, 256):
        yield f"`generate`, n = {n}", partial(model.generate, top, n, 0)
    yield "`generate`, n = 8, 12-megapixel JPEG", partial(model.generate, large, 8, 0)
    yield "`generate`, n = 8, navy skirts", partial(model.generate, top, 8, 0, category="skirt", color="navy")
    yield "`generate`, n = 8, `like`", partial(model.generate, top, 8, 0, like=bottoms[0])
    yield "`interpolate`, 5 steps", partial(model.interpolate, top, 0)
    yield "`rank`, 1,000 framed files", partial(model.rank, top, bottoms * (1000 // len(bottoms)))
    cli, client = partial(_python, folder, "from bc_gan.cli import main; main()"), _client(outfit_app.build([model]))
    yield "`bc-gan --help`", cli("--help")
    for size, photo in (("128 px", small), ("12-megapixel JPEG", large)):
        yield f"`bc-gan match`, {size}", cli("match", photo)
        yield f"`/match`, {size}", partial(client.predict, handle_file(photo), api_name="/match")


def _photo_jobs(folder: Path, peer: dict[str, Any]) -> Iterator[Job]:
    model, painter, photo = ClsGAN.from_pretrained("celeba"), ClsGAN.from_pretrained("paintings"), read_image(PORTRAIT)
    crop, each = photo.resize((128, 128), box=(120, 0, 330, 210)), [{name: 1.0} for name in model.attributes]
    large, out, glasses = _large_portrait(photo, folder / "portrait.jpg"), folder / "out.jpg", {"Eyeglasses": 1.0}
    for n in (1, len(each)):
        if "edit" in peer:
            yield f"peer, an aligned face, n = {n}", partial(peer["edit"], crop, n)
        yield f"`edit_many`, an aligned face, n = {n}", partial(model.edit_many, crop, each[:n], aligned=True)
    yield "`predict`, 512 px", partial(model.predict, photo)
    yield "`edit`, 512 px", partial(model.edit, photo, glasses)
    yield "`edit`, 512 px, 13 calls", lambda: [model.edit(photo, edits) for edits in each]
    yield "`edit_many`, 512 px, n = 13", partial(model.edit_many, photo, each)
    yield "`sweep`, 512 px, 9 steps", partial(model.sweep, photo, "Mustache")
    yield "`edit` to Monet, 512 px", partial(painter.edit, photo, {"monet": 1})
    yield "Pillow opening and saving a 12-megapixel JPEG", lambda: Image.open(large).save(out, quality=95)
    yield "`edit` of that, file to file", lambda: save_generated(model.edit(large, glasses), out)
    yield "`edit` of that to Monet, file to file", lambda: save_generated(painter.edit(large, {"monet": 1}), out)
    cli, client = (
        partial(_python, folder, "from cls_gan.cli import main; main()"),
        _client(photo_app.build({"celeba": model})),
    )
    yield "`cls-gan --help`", cli("--help")
    for size, path in (("512 px", PORTRAIT), ("12-megapixel JPEG", large)):
        yield f"`cls-gan edit`, {size}", cli("edit", path, "--add", "eyeglasses")
        yield f"`/edit`, {size}", partial(client.predict, handle_file(path), glasses, api_name="/edit")


def _python(folder: Path, code: str, *arguments: str | Path) -> Callable[[], object]:
    return partial(
        subprocess.run, [sys.executable, "-c", code, *arguments], check=True, capture_output=True, cwd=folder
    )


def _client(app: gr.Blocks) -> Client:
    return Client(serve(app, "", "127.0.0.1", None, block=False), verbose=False, analytics_enabled=False)


def _large_garment(framed: Path, path: Path) -> Path:
    """The garment as a camera would give it: large, off-centre, on an off-white backdrop."""
    garment, photo = read_image(framed).resize((1800, 1800)), Image.new("RGB", (3000, 4000), (232, 228, 220))
    photo.paste(garment, (500, 900), Image.fromarray(np.asarray(garment).min(2) < 245))
    photo.save(path, quality=92)
    return path


def _large_portrait(photo: Image.Image, path: Path) -> Path:
    """The portrait enlarged to 3000 x 4000, with a sensor's grain. The head's square is 1,600 px wide."""
    pixels = np.asarray(photo.resize((3000, 4000), box=(40, 0, 424, 512)), np.int16)
    grain = np.random.default_rng(0).integers(-4, 5, (4000, 3000, 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return path


if __name__ == "__main__":
    run_command(Benchmark)
