"""Polyvore's outfits, cut down to their tops and bottoms as DiverseOutfits is."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import datasets
from PIL import Image

from bc_gan.data.catalogue import Garment
from gan_kit.images import read_image
from gan_kit.tables import file_in

MARYLAND_SIDES = dict.fromkeys((11, 15, 17, 19, 21, 104, 252, 272, 273, 275, 286, 309, 341, 342, 343), "upper")
MARYLAND_SIDES |= dict.fromkeys((4454, *range(4495, 4499)), "upper")
MARYLAND_SIDES |= dict.fromkeys((*range(7, 11), 27, 28, 29, *range(237, 242), 253, 254, 255, 278, 279, 280), "lower")
MARYLAND_SIDES |= dict.fromkeys((287, 288, 310, 332, 4452, 4458, 4459), "lower")
NAMED_SIDES = {
    "upper": re.compile(r"\b(tops?|shirts|blouses|sweaters|sweatshirts|hoodies|tunics|polos)$", re.IGNORECASE),
    "lower": re.compile(r"\b(bottoms|jeans|pants|skirts|shorts|leggings)$", re.IGNORECASE),
}
NOT_OUTERWEAR = re.compile(r"bikini|swim|pajama", re.IGNORECASE)
PARTS = ("train", "valid", "test")
HUB_COLUMNS = {"image", "category", "item_ID"}


def outfit_files(folder: Path) -> list[Path]:
    """The lists of outfits of Maryland Polyvore or of Polyvore Outfits; none if the folder is neither."""
    for pattern in ("{}_no_dup.json", "label/{}_no_dup.json", "nondisjoint/{}.json", "disjoint/{}.json"):
        if files := [path for part in PARTS if (path := folder / pattern.format(part)).is_file()]:
            return files
    return []


def read_polyvore(folder: Path) -> list[Garment]:
    folder = folder.resolve()
    files = outfit_files(folder)
    maryland = files[0].stem.endswith("no_dup")
    metadata = {} if maryland else _read_json(folder / "polyvore_item_metadata.json")

    def garments(file: Path, outfit: dict[str, Any]) -> Iterator[Garment]:
        for item in outfit["items"]:
            if maryland:
                name, side = (
                    f"images/{outfit['set_id']}/{item['index']}.jpg",
                    MARYLAND_SIDES.get(int(item["categoryid"])),
                )
            else:
                name, side = (
                    f"images/{item['item_id']}.jpg",
                    _side_of(metadata[str(item["item_id"])]["semantic_category"]),
                )
            if side:
                yield Garment(name, file_in(folder, name), f"{file.name}, outfit {outfit['set_id']}", side)

    outfits = []
    for file in files:
        try:
            outfits += [list(garments(file, outfit)) for outfit in _read_json(file)]
        except (KeyError, TypeError) as error:
            raise ValueError(f"{file} is not a list of Polyvore's outfits: {type(error).__name__} {error}") from error
    return _paired(outfits)


def read_hub_polyvore(name: str, splits: datasets.DatasetDict) -> list[Garment]:
    """A set with a row for each item, whose `item_ID` is its outfit's id and its place there, joined by `_`."""
    if not all(set(rows.column_names) >= HUB_COLUMNS for rows in splits.values()):
        raise ValueError(f"{name} is not a set of Polyvore's items, with the columns {', '.join(sorted(HUB_COLUMNS))}")
    rows = datasets.concatenate_datasets(list(splits.values()))
    images, outfits = rows.select_columns("image"), defaultdict(list)

    def read(index: int) -> Image.Image:
        return read_image(images[index]["image"])

    for index, (item, category) in enumerate(zip(rows["item_ID"][:], rows["category"][:], strict=True)):
        if side := _side_of(category or ""):
            garment = Garment(item, Path(item), f"row {index}", side, category, embedded=partial(read, index))
            outfits[item.rpartition("_")[0]].append(garment)
    return _paired(outfits.values())


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error


def _side_of(category: str) -> str | None:
    sides = [side for side, pattern in NAMED_SIDES.items() if pattern.search(category.strip())]
    return sides[0] if sides and not NOT_OUTERWEAR.search(category) else None


def _paired(outfits: Iterable[list[Garment]]) -> list[Garment]:
    """Each top of an outfit goes with each of its bottoms. An outfit that lacks either gives nothing."""
    known: dict[str, Garment] = {}
    for outfit in outfits:
        for pair in product(*([garment for garment in outfit if garment.side == side] for side in ("upper", "lower"))):
            upper, lower = (known.setdefault(garment.id, garment) for garment in pair)
            upper.matches.add(lower.id)
            lower.matches.add(upper.id)
    return sorted(known.values(), key=lambda garment: garment.id)
