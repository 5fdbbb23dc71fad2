"""The `bc-gan` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, UseAppendAction, arg

from bc_gan.cli_evaluation import Ablate, Evaluate, Study
from bc_gan.cli_training import Prepare, Train
from bc_gan.directions import DIRECTIONS
from gan_kit.command_line import report, run_command
from gan_kit.files import unused
from gan_kit.options import ExportOptions, ServeOptions, SpaceOptions

if TYPE_CHECKING:
    from PIL import Image

    from bc_gan.model import BCGAN

SHEET_COLUMNS = 8


@dataclass(frozen=True, kw_only=True)
class _OnGarment:
    garment: Positional[Path]
    """A photo of the garment that you have."""
    model: Annotated[str | None, arg(aliases=["-m"])] = None
    """upper-to-lower, lower-to-upper, a model's folder or a Hub id. By default the bundled one for the garment."""
    json: bool = False
    """Print the result as JSON."""

    def load(self) -> tuple[BCGAN, Image.Image]:
        """The model, and the garment as it sees it."""
        from bc_gan.framing import read_garment
        from bc_gan.model import BCGAN
        from gan_kit.devices import best_device

        model = BCGAN.from_pretrained(self.model or "upper-to-lower", map_location=best_device())
        garment = read_garment(self.garment, model.config.stylegan.size)
        if self.model is None and model.side(garment) == "lower":
            print("note: this looks like a bottom; if it is a top, pass --model upper-to-lower", file=sys.stderr)
            model = BCGAN.from_pretrained("lower-to-upper", map_location=best_device())
        return model, garment


@dataclass(frozen=True, kw_only=True)
class _Drawing(_OnGarment):
    seed: int | None = None
    """The same seed gives the same pictures; a match's own seed brings it back. By default a new one."""
    out: Annotated[Path, arg(aliases=["-o"])] = Path("out")
    """The folder for the pictures. No file in it is overwritten."""

    def save(self, image: Image.Image, name: str) -> str:
        from gan_kit.images import save_generated

        if self.out.is_file():
            raise NotADirectoryError(f"{self.out} is a file; --out is a folder")
        path = unused(self.out / f"{self.garment.stem}-{name}.png")
        save_generated(image, path)
        return str(path)


@dataclass(frozen=True, kw_only=True)
class Match(_Drawing):
    """Draw garments that go with yours. The bundled weights are for non-commercial research."""

    n: Annotated[int, arg(aliases=["-n"])] = 8
    """How many."""
    category: str | None = None
    """Only this kind, such as skirt or jeans."""
    color: str | None = None
    """Only this colour, such as navy or beige."""
    like: Path | None = None
    """Variations of the garment in this photo."""
    catalogue: Path | None = None
    """A folder of real garments; each match names the one that looks most like it."""

    def run(self) -> None:
        from gan_kit.images import contact_sheet

        model, garment = self.load()
        matches = model.generate(garment, self.n, self.seed, category=self.category, color=self.color, like=self.like)
        images = [match.image for match in matches]
        real = (
            model.nearest(images, self.catalogue, lambda error: print(f"left out: {error}", file=sys.stderr))
            if self.catalogue
            else []
        )
        rows = [
            {
                "file": self.save(match.image, f"{place:02d}-seed{match.seed}"),
                "score": round(match.score, 1),
                "seed": match.seed,
            }
            for place, match in enumerate(matches, 1)
        ]
        grid = [[garment, *images[i : i + SHEET_COLUMNS]] for i in range(0, len(images), SHEET_COLUMNS)]
        sheet = self.save(contact_sheet(grid), "sheet")
        for row, item in zip(rows, real, strict=False):
            row["nearest"] = str(item)
        lines = [f"{row['score']:5.1f}  {row['file']}  {row.get('nearest', '')}".rstrip() for row in rows]
        report({"matches": rows, "sheet": sheet}, [*lines, f"sheet  {sheet}"], self.json)


@dataclass(frozen=True, kw_only=True)
class Interpolate(_Drawing):
    """Draw a strip from a random garment to the match that the model makes of it."""

    steps: int = 5
    """How many pictures."""

    def run(self) -> None:
        from bc_gan.steering import seed_chain
        from gan_kit.images import contact_sheet

        model, garment = self.load()
        (seed,) = seed_chain(self.seed, 1)
        strip = self.save(contact_sheet([model.interpolate(garment, seed, self.steps)]), f"seed{seed}-strip")
        report({"file": strip, "seed": seed}, [strip], self.json)


@dataclass(frozen=True, kw_only=True)
class Rank(_OnGarment):
    """Sort real garments by how well they go with yours. A bad file is named and does not stop the rest."""

    candidates: Positional[list[Path]]
    """Photos, or folders of them."""

    def run(self) -> None:
        from tqdm import tqdm

        from gan_kit.images import list_images

        paths = [path for entry in self.candidates for path in (list_images(entry) if entry.is_dir() else [entry])]
        if not paths:
            raise ValueError(f"found no photos to rank in {', '.join(map(str, self.candidates)) or 'the arguments'}")
        model, garment = self.load()
        problems: list[Exception] = []
        ranked = model.rank(garment, tqdm(paths, "ranking", disable=None, delay=1), on_error=problems.append)
        rows = [{"item": str(entry.item), "score": round(entry.score, 1)} for entry in ranked]
        report(
            {"ranked": rows, "problems": list(map(str, problems))},
            [f"{r['score']:5.1f}  {r['item']}" for r in rows],
            self.json,
        )
        if problems:
            raise ValueError(
                "\n  ".join([f"{len(problems)} of {len(paths)} files were left out:", *map(str, problems)])
            )


@dataclass(frozen=True, kw_only=True)
class Export(ExportOptions):
    """Write a model as ONNX, and check it against PyTorch."""

    model: Annotated[str, arg(aliases=["-m"])] = "upper-to-lower"
    """A bundled name, a model folder or a Hub id."""

    def run(self) -> None:
        from bc_gan.export import export
        from bc_gan.model import BCGAN

        self.write(lambda path: export(BCGAN.from_pretrained(self.model), path))


@dataclass(frozen=True, kw_only=True)
class Demo(ServeOptions):
    """Start the web app."""

    model: Annotated[UseAppendAction[list[str]], arg(aliases=["-m"])] = field(default_factory=list)
    """A bundled name, a model folder or a Hub id; repeat it for the other direction. By default both bundled models."""

    def run(self) -> None:
        from bc_gan.model import BCGAN
        from bc_gan.web.app import STYLE, build
        from gan_kit.devices import best_device
        from gan_kit.web import serve

        models = [BCGAN.from_pretrained(name, map_location=best_device()) for name in self.model or DIRECTIONS]
        serve(build(models), STYLE, self.host, self.port)


@dataclass(frozen=True, kw_only=True)
class Space(SpaceOptions):
    """Write the web app as a self-contained Hugging Face Space."""

    def run(self) -> None:
        from bc_gan.model import BCGAN
        from bc_gan.web.app import SUMMARY, TITLE
        from gan_kit.space import write_space

        write_space(self.out, "bc_gan", TITLE, SUMMARY, [(name, BCGAN.from_pretrained(name)) for name in self.model])
        print(self.out)


def main(args: Sequence[str] | None = None) -> None:
    commands = (Match, Interpolate, Rank, Prepare, Train, Evaluate, Ablate, Study, Export, Demo, Space)
    run_command(
        {command.__name__.lower(): command for command in commands},
        args,
        prog="bc-gan",
        description="Outfit matching with BC-GAN.",
    )
