"""python eval/benchmark.py [--peer ADAPTER.py]: time each outfit feature through Python, the CLI and the web API.

An adapter is a file outside the repository that defines `generate(image, n)`: a PIL image in, `n` of them out.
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

import numpy as np
from gradio_client import Client, handle_file
from PIL import Image

from bc_gan.examples import example_paths
from bc_gan.model import BCGAN
from bc_gan.web.app import STYLE, build
from gan_kit.command_line import run_command
from gan_kit.images import read_image
from gan_kit.web import serve

Job = tuple[str, Callable[[], object]]


@dataclass(frozen=True)
class Benchmark:
    """Print each job's best time. Compare figures within one run only."""

    peer: Path | None = None
    repeats: int = 3

    def run(self) -> None:
        print("| Work | ms |\n| --- | ---: |")
        with tempfile.TemporaryDirectory() as folder:
            for name, job in self._jobs(Path(folder)):
                job()
                print(f"| {name} | {1000 * min(timeit.repeat(job, number=1, repeat=self.repeats)):.0f} |", flush=True)

    def _jobs(self, folder: Path) -> Iterator[Job]:
        model, small = BCGAN.from_pretrained("upper-to-lower"), example_paths("upper")[0]
        top, bottoms, large = read_image(small), example_paths("lower"), _large_photo(small, folder / "large.jpg")
        if self.peer:
            yield "peer, n = 32", partial(runpy.run_path(str(self.peer))["generate"], top, 32)
        for n in (1, 8, 32, 256):
            yield f"`generate`, n = {n}", partial(model.generate, top, n, 0)
        yield "`generate`, n = 8, 12-megapixel JPEG", partial(model.generate, large, 8, 0)
        yield "`generate`, n = 8, navy skirts", partial(model.generate, top, 8, 0, category="skirt", color="navy")
        yield "`generate`, n = 8, `like`", partial(model.generate, top, 8, 0, like=bottoms[0])
        yield "`interpolate`, 5 steps", partial(model.interpolate, top, 0)
        yield "`rank`, 1,000 framed files", partial(model.rank, top, bottoms * (1000 // len(bottoms)))
        python = partial(subprocess.run, check=True, capture_output=True, cwd=folder)
        cli = [sys.executable, "-c", "from bc_gan.cli import main; main()"]
        yield '`python -c "import torch"`', partial(python, [sys.executable, "-c", "import torch"])
        yield "`bc-gan --help`", partial(python, [*cli, "--help"])
        client = Client(
            serve(build([model]), STYLE, "127.0.0.1", None, block=False), verbose=False, analytics_enabled=False
        )
        for size, photo in (("128 px", small), ("12-megapixel JPEG", large)):
            yield f"`bc-gan match`, {size}", partial(python, [*cli, "match", str(photo)])
            yield f"`/match`, {size}", partial(client.predict, handle_file(photo), api_name="/match")


def _large_photo(framed: Path, path: Path) -> Path:
    """The garment as a camera would give it: large, off-centre, on an off-white backdrop."""
    garment, photo = read_image(framed).resize((1800, 1800)), Image.new("RGB", (3000, 4000), (232, 228, 220))
    photo.paste(garment, (500, 900), Image.fromarray(np.asarray(garment).min(2) < 245))
    photo.save(path, quality=92)
    return path


if __name__ == "__main__":
    run_command(Benchmark)
