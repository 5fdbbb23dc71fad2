"""A shop's catalogue: `pairs.csv`, an optional `items.csv`, and the photos that they name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from gan_kit.tables import file_in, read_table

SIDES = ("upper", "lower")


@dataclass
class Garment:
    id: str  # its path within the catalogue
    path: Path
    named_at: str  # the table and line that first name it
    side: str | None = None
    category: str = ""
    group: str = ""
    matches: set[str] = field(default_factory=set)
    embedded: Callable[[], Image.Image] | None = None  # reads a photo that is in a dataset, and not at `path`


def read_catalogue(folder: Path) -> tuple[list[Garment], list[str]]:
    """The garments, sorted by id, and what is wrong with the tables' rows."""
    folder = folder.resolve()
    tables = {path.name.lower(): path for path in folder.iterdir()}
    if "pairs.csv" not in tables:
        raise FileNotFoundError(f"{folder} is not a catalogue: it has no pairs.csv with the columns upper and lower")
    garments: dict[str, Garment] = {}
    problems: list[str] = []

    def find(cell: str, where: str) -> Garment:
        path = file_in(folder, cell)
        name = path.relative_to(folder).as_posix()
        return garments.setdefault(name, Garment(name, path, where))

    for line, row in read_table(tables["pairs.csv"], SIDES):
        where = f"pairs.csv, line {line}"
        try:
            upper, lower = (_on_side(find(row[side], where), side) for side in SIDES)
        except ValueError as error:
            problems.append(f"{where}: {error}")
        else:
            upper.matches.add(lower.id)
            lower.matches.add(upper.id)
    for line, row in read_table(tables["items.csv"], ["image"]) if "items.csv" in tables else []:
        where = f"items.csv, line {line}"
        try:
            garment = find(row["image"], where)
            garment.category, garment.group = row.get("category", ""), row.get("group", "")
            if side := row.get("side", "").lower():
                _on_side(garment, side)
        except ValueError as error:
            problems.append(f"{where}: {error}")
    _infer_sides(list(garments.values()))
    problems += [
        f"{garment.named_at}: cannot tell whether {garment.id} is upper or lower; say so in a column named side"
        for garment in garments.values()
        if garment.side is None and not problems
    ]
    return sorted((garment for garment in garments.values() if garment.side), key=lambda g: g.id), problems


def _on_side(garment: Garment, side: str) -> Garment:
    if side not in SIDES:
        raise ValueError(f"side is upper or lower, not {side!r}")
    if garment.side not in (None, side):
        raise ValueError(f"{garment.id} is listed as both upper and lower")
    garment.side = side
    return garment


def _infer_sides(garments: list[Garment]) -> None:
    """An unpaired garment takes the side that all others in its folder have, or else all in its category."""
    for clue in (lambda garment: garment.path.parent, lambda garment: garment.category.lower() or garment.id):
        seen: dict[object, set[str]] = {}
        for garment in garments:
            if garment.side:
                seen.setdefault(clue(garment), set()).add(garment.side)
        for garment in garments:
            if garment.side is None and len(options := seen.get(clue(garment), set())) == 1:
                (garment.side,) = options
