"""The `cls-gan` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from tyro.conf import Positional, arg

from cls_gan.cli_evaluation import Ablate, Evaluate
from cls_gan.cli_training import Prepare, Train
from gan_kit.command_line import report, run_command
from gan_kit.files import unused
from gan_kit.options import ExportOptions, Repeated, ServeOptions, SpaceOptions, listed

if TYPE_CHECKING:
    from cls_gan.model import ClsGAN

OUTPUT_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".tif", ".tiff", ".bmp", ".gif")


@dataclass(frozen=True, kw_only=True)
class _OnPhoto:
    photo: Positional[Path]
    """A photo."""
    model: Annotated[str | None, arg(aliases=["-m"])] = None
    """celeba, seasons, paintings, a model's folder or a Hub id. By default the bundled one that has the attributes."""
    face: int | Literal["all"] = 0
    """0 is the largest face, and 1 the next."""
    aligned: bool = False
    """The photo is already the model's square crop."""
    json: bool = False
    """Print the result as JSON."""

    def load(self, names: Sequence[str] = ()) -> ClsGAN:
        from cls_gan.bundled import bundled_for
        from cls_gan.model import ClsGAN
        from gan_kit.devices import best_device

        return ClsGAN.from_pretrained(self.model or bundled_for(names), map_location=best_device())


@dataclass(frozen=True, kw_only=True)
class _Writing(_OnPhoto):
    out: Annotated[Path, arg(aliases=["-o"])] = Path("out")
    """A file for the result, or a folder for it."""
    overwrite: bool = False
    """Replace that file if it exists. Without this, the result gets a numbered name beside it."""

    def destination(self, name: Path) -> Path:
        if self.out.is_dir() or not self.out.suffix:
            return unused(self.out / name)
        if self.out.suffix.lower() not in OUTPUT_SUFFIXES:
            raise ValueError(f"cannot write {self.out}: end its name in one of {', '.join(OUTPUT_SUFFIXES)}")
        return self.out if self.overwrite else unused(self.out)


@dataclass(frozen=True, kw_only=True)
class Edit(_Writing):
    """Change attributes of a photo, or of each in a folder. The bundled weights are for non-commercial research."""

    photo: Positional[Path]
    """A photo, or a folder of them."""
    add: Annotated[Repeated, arg(metavar="NAME")] = field(default_factory=list)
    """An attribute to set to 1, such as bangs or winter. May be repeated."""
    remove: Annotated[Repeated, arg(metavar="NAME")] = field(default_factory=list)
    """An attribute to set to 0. May be repeated."""
    values: Annotated[Repeated, arg(name="set", metavar="NAME=VALUE")] = field(default_factory=list)
    """An attribute at any value from -1 to 2, such as mustache=1.4. May be repeated."""

    def edits(self) -> dict[str, float]:
        pairs = [(name, 1.0) for name in listed(self.add)] + [(name, 0.0) for name in listed(self.remove)]
        for assignment in self.values:
            name, _, value = assignment.rpartition("=")
            try:
                pairs.append((name, float(value)))
            except ValueError:
                raise ValueError(f"cannot set {assignment!r}: write NAME=VALUE, such as bangs=0.5") from None
        edits = dict(pairs)
        if twice := [name for name, value in pairs if edits[name] != value]:
            raise ValueError(f"{twice[0]} is given two different values")
        return edits

    def run(self) -> None:
        from cls_gan.folders import result_name
        from gan_kit.images import save_generated

        edits = self.edits()
        model = self.load(list(edits))
        if not edits:
            raise ValueError(f"say what to change with --add, --remove or --set: {', '.join(model.attributes)}")
        if not self.photo.is_dir():
            path = self.destination(result_name(Path(self.photo.name)))
            save_generated(model.edit(self.photo, edits, face=self.face, aligned=self.aligned), path)
            report({"file": str(path)}, [str(path)], self.json)
            return
        result = model.edit_folder(self.photo, edits, self.out, face=self.face, aligned=self.aligned)
        files, problems = ({str(k): str(v) for k, v in part.items()} for part in (result.written, result.problems))
        report({"files": files, "problems": problems}, [f"{len(files)} edited, in {self.out}"], self.json)
        if problems:
            heading = f"{len(problems)} of {len(files) + len(problems)} files were left out:"
            raise ValueError("\n  ".join([heading, *problems.values()]))


@dataclass(frozen=True, kw_only=True)
class Sweep(_Writing):
    """Show one attribute growing, as a strip of pictures, or as an animation if --out ends in .gif."""

    attribute: Positional[str]
    """Such as mustache or monet."""
    steps: int = 9
    """How many pictures."""
    start: float = 0.0
    """The first value."""
    stop: float = 1.6
    """The last value."""

    def run(self) -> None:
        from cls_gan.sweeps import for_viewing, save_sweep

        path, model = self.destination(Path(f"{self.photo.stem}-sweep.png")), self.load([self.attribute])
        options = {"start": self.start, "stop": self.stop, "face": self.face, "aligned": self.aligned}
        save_sweep(model.sweep(for_viewing(self.photo), self.attribute, self.steps, **options), path)  # type: ignore[arg-type]
        report({"file": str(path)}, [str(path)], self.json)


@dataclass(frozen=True, kw_only=True)
class Predict(_OnPhoto):
    """Say how likely each attribute is, from 0 to 1. With --face all, for each face, with its box."""

    def run(self) -> None:
        from gan_kit.images import read_image

        def lines(values: dict[str, float]) -> list[str]:
            return [f"{value:.2f}  {name}" for name, value in values.items()]

        model = self.load()
        several = self.face == "all" and not self.aligned and model.config.subject == "faces"
        if not (several and (faces := model.faces(photo := read_image(self.photo)))):
            values = model.predict(self.photo, face=0 if self.face == "all" else self.face, aligned=self.aligned)
            report(values, lines(values), self.json)
            return
        found = [(face.box, model.predict(photo, face=face)) for face in faces]
        text = [line for i, (box, values) in enumerate(found) for line in (f"face {i} at {box}", *lines(values))]
        report({"faces": [{"box": box, "attributes": values} for box, values in found]}, text, self.json)


@dataclass(frozen=True, kw_only=True)
class Export(ExportOptions):
    """Write a model as ONNX, and check it against PyTorch."""

    model: Annotated[str, arg(aliases=["-m"])] = "celeba"
    """A bundled name, a model folder or a Hub id."""

    def run(self) -> None:
        from cls_gan.export import export
        from cls_gan.model import ClsGAN

        self.write(lambda path: export(ClsGAN.from_pretrained(self.model), path))


@dataclass(frozen=True, kw_only=True)
class Demo(ServeOptions):
    """Start the web app."""

    model: Annotated[Repeated, arg(aliases=["-m"])] = field(default_factory=list)
    """A bundled name, a model folder or a Hub id; repeat it for more tabs. By default all bundled models."""

    def run(self) -> None:
        from cls_gan.bundled import BUNDLED
        from cls_gan.model import ClsGAN
        from cls_gan.web.app import STYLE, build
        from gan_kit.devices import best_device
        from gan_kit.web import serve

        models = {name: ClsGAN.from_pretrained(name, map_location=best_device()) for name in self.model or BUNDLED}
        serve(build(models), STYLE, self.host, self.port)


@dataclass(frozen=True, kw_only=True)
class Space(SpaceOptions):
    """Write the web app as a self-contained Hugging Face Space."""

    def run(self) -> None:
        from cls_gan.model import ClsGAN
        from cls_gan.web.app import SUMMARY, TITLE
        from gan_kit.space import write_space

        write_space(self.out, "cls_gan", TITLE, SUMMARY, [(name, ClsGAN.from_pretrained(name)) for name in self.model])
        print(self.out)


def main(args: Sequence[str] | None = None) -> None:
    commands = (Edit, Predict, Sweep, Prepare, Train, Evaluate, Ablate, Export, Demo, Space)
    run_command(
        {command.__name__.lower(): command for command in commands},
        args,
        prog="cls-gan",
        description="Photo editing with ClsGAN.",
    )
