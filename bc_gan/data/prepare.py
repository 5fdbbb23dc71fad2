"""A prepared outfit set: a DatasetDict that holds each garment once, framed, with its matches.

The splits are `upper_to_lower_train`, `upper_to_lower_test` and their reverse. A garment lies in a split of the
direction in which it is given, so no given garment can be on both sides.
"""

import hashlib
import io
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import datasets
from tqdm import tqdm

from bc_gan.data.catalogue import Garment, read_catalogue
from bc_gan.directions import DIRECTIONS, Direction, sides
from bc_gan.framing import frame
from gan_kit.images import read_image

FORMAT_VERSION = 1
STORED_SIZE = 256
TEST_SHARE = 0.2
FEATURES = datasets.Features(
    id=datasets.Value("string"),
    image=datasets.Image(),
    category=datasets.Value("string"),
    group=datasets.Value("string"),
    matches=datasets.List(datasets.Value("string")),
    format_version=datasets.Value("int8"),
)


def split_name(direction: Direction, part: str) -> str:
    return f"{direction.replace('-', '_')}_{part}"


def prepare(source: Path, out: Path, seed: int = 0, skip_bad: bool = False) -> tuple[datasets.DatasetDict, list[str]]:
    """Write the catalogue in `source` to `out`. Returns the set, and the problems that `skip_bad` passed over."""
    if not source.is_dir():
        raise FileNotFoundError(f"{source} is not a folder; a catalogue is a folder with a pairs.csv")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FileExistsError(f"{out} already exists: choose another folder, or remove it")
    garments, problems = read_catalogue(source)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".preparing-", dir=out.parent) as scratch_name:
        scratch = Path(scratch_name)
        framed = {garment.id: scratch / f"{index}.png" for index, garment in enumerate(garments)}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            work = pool.map(_store_framed, garments, framed.values())
            failures = list(tqdm(work, "framing", len(garments), disable=None))
        problems += filter(None, failures)
        if problems and not skip_bad:
            raise ValueError("\n  ".join(["mend these, or pass --skip-bad to leave them out:", *problems]))
        usable = {garment.id for garment, failure in zip(garments, failures, strict=True) if not failure}
        for garment in garments:
            garment.matches &= usable
        splits = datasets.DatasetDict()
        for direction in DIRECTIONS:
            given = [garment for garment in garments if garment.id in usable and garment.side == sides(direction)[0]]
            test = held_out({garment.id: len(garment.matches) for garment in given}, seed)
            for part in ("train", "test"):
                rows = [(g, framed[g.id]) for g in given if (g.id in test) == (part == "test")]
                splits[split_name(direction, part)] = datasets.Dataset.from_generator(
                    _rows, FEATURES, str(scratch / "cache"), gen_kwargs={"rows": tuple(rows)}, writer_batch_size=200
                )
        splits.save_to_disk(scratch / "set")
        del splits  # its files go with the scratch folder
        (scratch / "set").replace(out)
    return datasets.load_from_disk(out), problems


def held_out(match_counts: dict[str, int], seed: int, share: float = TEST_SHARE) -> set[str]:
    """Given garments that hold `share` of the pairs, as nearly as whole garments allow."""
    paired = [name for name, count in match_counts.items() if count]
    if len(paired) < 2:
        raise ValueError("too few pairs to split: it takes at least two paired garments of each side")
    room, chosen = round(share * sum(match_counts.values())), set()
    for name in sorted(paired, key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest()):
        if match_counts[name] <= room:
            chosen.add(name)
            room -= match_counts[name]
    return chosen or {min(paired, key=match_counts.__getitem__)}


def open_outfits(data: str, workspace: Path) -> datasets.DatasetDict:
    """Open a prepared set or a Hub id. A raw catalogue is first prepared under `workspace`, once per content."""
    path = Path(data).expanduser()
    if (path / "dataset_dict.json").is_file():
        splits = datasets.load_from_disk(path)
    elif path.is_dir():
        cached = workspace / _stamp(path)
        splits = datasets.load_from_disk(cached) if cached.exists() else prepare(path, cached)[0]
    elif len(path.parts) == 2 and not path.parent.exists():
        splits = datasets.load_dataset(data)
    else:
        raise FileNotFoundError(f"{data} is not a prepared set, a catalogue folder or a Hub id")
    names = [split_name(direction, part) for direction in DIRECTIONS for part in ("train", "test")]
    if not all(name in splits and "format_version" in splits[name].column_names for name in names):
        raise ValueError(f"{data} is not an outfit set made by `bc-gan prepare`")
    if (version := splits[names[0]]["format_version"][0]) > FORMAT_VERSION:
        raise ValueError(f"{data} has format {version}, newer than {FORMAT_VERSION}: upgrade makeover to read it")
    return splits


def _stamp(source: Path) -> str:
    """A name that changes with a catalogue's tables or photos."""
    garments, problems = read_catalogue(source)
    facts = [
        (g.id, g.side, g.category, g.group, sorted(g.matches), g.path.exists() and g.path.stat().st_mtime_ns)
        for g in garments
    ]
    return hashlib.sha256(repr((facts, problems)).encode()).hexdigest()[:12]


def _store_framed(garment: Garment, path: Path) -> str | None:
    """Frame one photo into `path`, or say what is wrong with it."""
    try:
        framed = frame(read_image(garment.path, at_least=2 * STORED_SIZE), STORED_SIZE, garment.id)
    except (OSError, ValueError) as error:
        return f"{garment.named_at}: {error}"
    content = io.BytesIO()
    framed.save(content, "PNG", compress_level=1)
    path.write_bytes(content.getvalue())
    return None


def _rows(rows: tuple[tuple[Garment, Path], ...]) -> Iterator[dict[str, Any]]:
    for garment, path in rows:
        facts = {"id": garment.id, "category": garment.category, "group": garment.group}
        image = {"bytes": path.read_bytes(), "path": None}
        yield facts | {"image": image, "matches": sorted(garment.matches), "format_version": FORMAT_VERSION}
