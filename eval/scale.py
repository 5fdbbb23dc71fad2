"""python eval/scale.py [--faces CELEBA] [--outfits CATALOGUE]: time and peak memory on data repeated many times.

Each copy counts as other photos. Training takes a few steps of each stage: all that grows with the data comes first.
"""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from measuring import cli

from gan_kit.command_line import run_command


@dataclass(frozen=True)
class Scale:
    faces: Path | None = None
    """A folder with list_attr_celeba.txt and img_align_celeba."""
    outfits: Path | None = None
    """A catalogue with pairs.csv and items.csv."""
    times: tuple[int, ...] = (1, 10)
    steps: int = 5

    def run(self) -> None:
        print("| Work | Rows | Seconds | Peak GB |\n| --- | ---: | ---: | ---: |")
        for package, source, enlarge in (("cls_gan", self.faces, _faces), ("bc_gan", self.outfits, _outfits)):
            for times in self.times if source else ():
                with tempfile.TemporaryDirectory() as name:
                    rows = enlarge(Path(source or ""), Path(name, "source"), times)
                    train = ["train", "--data", "set", "--steps", self.steps]
                    train += ["--set", "stylegan.sketch_steps=0"] * (package == "bc_gan")
                    for arguments in (["prepare", "source", "-o", "set"], train):
                        seconds, megabytes = cli(package, Path(name), *arguments)()
                        work = f"`{package.replace('_', '-')} {arguments[0]}`"
                        print(f"| {work} | {rows:,} | {seconds:.0f} | {megabytes / 1000:.1f} |", flush=True)


def _faces(source: Path, folder: Path, times: int) -> int:
    table = pd.read_csv(source / "list_attr_celeba.txt", sep=r"\s+", skiprows=1).reset_index(names="image")
    for copy in range(times):
        shutil.copytree(source / "img_align_celeba", folder / str(copy))
    return _repeated(table, ["image"], times, folder / "labels.csv")


def _outfits(source: Path, folder: Path, times: int) -> int:
    for copy in range(times):
        shutil.copytree(source, folder / str(copy))
    _repeated(pd.read_csv(source / "items.csv"), ["image"], times, folder / "items.csv")
    return _repeated(pd.read_csv(source / "pairs.csv"), ["upper", "lower"], times, folder / "pairs.csv")


def _repeated(table: pd.DataFrame, paths: list[str], times: int, out: Path) -> int:
    copies = [table.assign(**{column: f"{copy}/" + table[column] for column in paths}) for copy in range(times)]
    pd.concat(copies).to_csv(out, index=False)
    return times * len(table)


if __name__ == "__main__":
    run_command(Scale)
