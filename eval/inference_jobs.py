"""The benchmark's jobs for the bundled models: Python, the commands and the web API."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from gradio_client import Client, handle_file
from measuring import Job, cli
from PIL import Image

from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from bc_gan.web import app as outfit_app
from cls_gan.examples import PORTRAIT
from cls_gan.model import ClsGAN
from cls_gan.web import app as photo_app
from gan_kit.devices import best_device
from gan_kit.images import read_image, save_generated
from gan_kit.web import serve

CLIENTS, ROUNDS, REQUESTS_A_ROUND = 20, 5, 5
GLASSES = {"Eyeglasses": 1.0}


def outfit_jobs(folder: Path, peer: dict[str, Any]) -> Iterator[Job]:
    model, small = BCGAN.from_pretrained("upper-to-lower", map_location=best_device()), example_paths("upper")[0]
    top, bottoms, large = read_image(small), example_paths("lower"), _large_garment(small, folder / "large.jpg")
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
    command, client = partial(cli, "bc_gan", folder), _client(_served(outfit_app.build([model])))
    yield Job("`bc-gan --help`", command("--help"))
    for size, photo in (("128 px", small), ("12-megapixel JPEG", large)):
        yield Job(f"`bc-gan match`, {size}", command("match", photo))
        yield Job(f"`/match`, {size}", partial(client.predict, handle_file(photo), api_name="/match"))
    yield Job("`/match`, black", partial(client.predict, handle_file(small), color="black", api_name="/match"))
    yield Job("`bc-gan interpolate`", command("interpolate", small), runs=2)
    yield Job("`bc-gan rank`, 100 files", command("rank", small, *bottoms * 25), runs=2)
    files = [handle_file(path) for path in bottoms * 5]
    yield Job("`/rank`, 20 files", partial(client.predict, handle_file(small), "top", files, api_name="/rank"))


def photo_jobs(folder: Path, peer: dict[str, Any]) -> Iterator[Job]:
    model, painter = (ClsGAN.from_pretrained(name, map_location=best_device()) for name in ("celeba", "paintings"))
    photo, crop, each = read_image(PORTRAIT), aligned_face(), [{name: 1.0} for name in model.attributes]
    large, out = _large_portrait(photo, folder / "portrait.jpg"), folder / "out.jpg"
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
    command, client = partial(cli, "cls_gan", folder), _client(_served(photo_app.build({"celeba": model})))
    yield Job("`cls-gan --help`", command("--help"))
    for size, path in (("512 px", PORTRAIT), ("12-megapixel JPEG", large)):
        yield Job(f"`cls-gan edit`, {size}", command("edit", path, "--add", "eyeglasses"))
        yield Job(f"`/edit`, {size}", partial(client.predict, handle_file(path), GLASSES, api_name="/edit"))
    yield Job("`cls-gan edit` to Monet, 512 px", command("edit", PORTRAIT, "--add", "monet"), runs=2)
    yield Job("`cls-gan predict`, 512 px", command("predict", PORTRAIT), runs=2)
    yield Job("`cls-gan sweep`, 512 px", command("sweep", PORTRAIT, "mustache"), runs=2)
    yield Job("`/predict`, 512 px", partial(client.predict, handle_file(PORTRAIT), api_name="/predict"))


def load_jobs(folder: Path) -> Iterator[Job]:
    """Rounds of requests from many clients at once. A leak would show as a server's memory that keeps rising."""
    for package, endpoint, arguments in (
        ("bc_gan", "/match", [handle_file(example_paths("upper")[0])]),
        ("cls_gan", "/edit", [handle_file(PORTRAIT), GLASSES]),
    ):
        with cli(package, folder, "demo").serving() as (address, process), ThreadPoolExecutor(CLIENTS) as pool:
            calls = [partial(_client(address).predict, *arguments, api_name=endpoint) for _ in range(CLIENTS)]

            def rush(pool: ThreadPoolExecutor = pool, calls: list[Any] = calls) -> None:
                list(pool.map(lambda call: call(), calls * REQUESTS_A_ROUND))

            for number in range(1, ROUNDS + 1):
                name = f"`{endpoint}`, {CLIENTS * REQUESTS_A_ROUND} requests, round {number}"
                yield Job(name, rush, runs=1, server=process)


def aligned_face() -> Image.Image:
    return read_image(PORTRAIT).resize((128, 128), box=(120, 0, 330, 210))


def _served(app: gr.Blocks) -> str:
    return serve(app, "", "127.0.0.1", None, block=False)


def _client(address: str) -> Client:
    return Client(address, verbose=False, analytics_enabled=False)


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
