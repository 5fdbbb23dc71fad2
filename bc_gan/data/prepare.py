"""A prepared outfit set: a DatasetDict that holds each garment once, framed, with its matches.

The splits are `upper_to_lower_train`, `upper_to_lower_test` and their reverse. A garment lies in a split of the
direction in which it is given, so no given garment can be on both sides.
"""

import hashlib
from collections import Counter
from functools import partial
from pathlib import Path

import datasets
from PIL import Image

from bc_gan.data.catalogue import SIDES, Garment, read_catalogue
from bc_gan.data.duplicates import originals
from bc_gan.data.polyvore import outfit_files, read_hub_polyvore, read_polyvore
from bc_gan.directions import DIRECTIONS, Direction, sides
from bc_gan.framing import frame
from gan_kit.images import read_image
from gan_kit.lpips import Network
from gan_kit.prepared import Row, is_prepared, new_set, require_format, require_mended, saved_splits, shuffled_key

FORMAT_VERSION = 1
STORED_SIZE = 256
TEST_SHARE = 0.2
SAME_GARMENT = 0.02  # the LPIPS below which two of Polyvore's photos count as one garment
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


def prepare(
    source: str | Path,
    out: Path,
    seed: int = 0,
    skip_bad: bool = False,
    merge_below: float | None = None,
    lpips: Network = "vgg",
) -> tuple[datasets.DatasetDict, list[str]]:
    """Write the outfits of `source` to `out`. Returns the set, and the problems that `skip_bad` passed over."""
    garments, problems, polyvore = _read_source(str(source))
    cutoff = SAME_GARMENT * polyvore if merge_below is None else merge_below
    with new_set(out) as writer:
        failures = writer.store([partial(_framed, garment) for garment in garments], "framing")
        problems += [f"{g.named_at}: {why}" for g, why in zip(garments, failures, strict=True) if why]
        require_mended(problems, skip_bad)
        kept = {number: number for number, failure in enumerate(failures) if not failure}
        for side in SIDES if cutoff else ():
            kept |= originals(
                [number for number in kept if garments[number].side == side], writer.picture, cutoff, lpips
            )
        usable = _merge(garments, kept)
        splits = {}
        for direction in DIRECTIONS:
            given = [garment for garment in garments if garment.id in usable and garment.side == sides(direction)[0]]
            test = held_out({garment.id: len(garment.matches) for garment in given}, seed)
            for part in ("train", "test"):
                chosen = [garment for garment in given if (garment.id in test) == (part == "test")]
                splits[split_name(direction, part)] = [_row(garment, usable[garment.id]) for garment in chosen]
        writer.write(splits, FEATURES)
    return datasets.load_from_disk(out), problems


def match_counts(splits: datasets.DatasetDict) -> dict[str, dict[int, int]]:
    """The paper's Fig. 4: for each side, how many garments have 1, 2, ... matches."""
    counts = {}
    for direction in DIRECTIONS:
        matches = (names for part in ("train", "test") for names in splits[split_name(direction, part)]["matches"][:])
        counts[sides(direction)[0]] = dict(sorted(Counter(len(names) for names in matches if names).items()))
    return counts


def held_out(counts: dict[str, int], seed: int, share: float = TEST_SHARE) -> set[str]:
    """Given garments that hold `share` of the pairs, as nearly as whole garments allow."""
    paired = [name for name, count in counts.items() if count]
    if len(paired) < 2:
        raise ValueError("too few pairs to split: it takes at least two paired garments of each side")
    room, chosen = round(share * sum(counts.values())), set()
    for name in sorted(paired, key=partial(shuffled_key, seed)):
        if counts[name] <= room:
            chosen.add(name)
            room -= counts[name]
    return chosen or {min(paired, key=counts.__getitem__)}


def open_outfits(data: str, workspace: Path) -> datasets.DatasetDict:
    """Open a prepared set or a Hub id. A raw catalogue is first prepared under `workspace`, once per content."""
    if (splits := saved_splits(data)) is None or not is_prepared(splits):
        cached = workspace / _stamp(data)
        splits = datasets.load_from_disk(cached) if cached.exists() else prepare(data, cached)[0]
    names = [split_name(direction, part) for direction in DIRECTIONS for part in ("train", "test")]
    require_format(data, splits, names, "an outfit set made by `bc-gan prepare`", FORMAT_VERSION)
    return splits


def _read_source(source: str) -> tuple[list[Garment], list[str], bool]:
    """The garments, what is wrong with the rows that name them, and whether they are Polyvore's."""
    folder = Path(source).expanduser()
    if (splits := saved_splits(source)) is not None:
        return read_hub_polyvore(source, splits), [], True
    if not folder.is_dir():
        raise NotADirectoryError(f"{source} is not a folder; a catalogue is a folder with a pairs.csv")
    return (read_polyvore(folder), [], True) if outfit_files(folder) else (*read_catalogue(folder), False)


def _merge(garments: list[Garment], kept: dict[int, int]) -> dict[str, int]:
    """Hand each garment's matches to the one that is kept in its place. Returns the kept ones' numbers by id."""
    names = {garments[number].id: garments[original].id for number, original in kept.items()}
    for number, original in kept.items():
        garments[original].matches |= garments[number].matches
    for original in set(kept.values()):
        garments[original].matches = {names[name] for name in garments[original].matches if name in names}
    return {garments[original].id: original for original in kept.values()}


def _stamp(source: str) -> str:
    """A name that changes with a catalogue's tables or photos."""
    garments, problems, _ = _read_source(source)
    facts = [
        (g.id, g.side, g.category, g.group, sorted(g.matches), g.path.exists() and g.path.stat().st_mtime_ns)
        for g in garments
    ]
    return hashlib.sha256(repr((facts, problems)).encode()).hexdigest()[:12]


def _framed(garment: Garment) -> Image.Image:
    photo = garment.embedded() if garment.embedded else read_image(garment.path, at_least=2 * STORED_SIZE)
    return frame(photo, STORED_SIZE, garment.id)


def _row(garment: Garment, number: int) -> Row:
    facts = {"id": garment.id, "image": number, "category": garment.category, "group": garment.group}
    return facts | {"matches": sorted(garment.matches), "format_version": FORMAT_VERSION}
