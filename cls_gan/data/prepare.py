"""A prepared labelled set: a DatasetDict of `train` and `test`, each photo a square with the attributes that it has."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import datasets
from PIL import Image, ImageOps

from cls_gan.alignment import CELEBA_CROP, CELEBA_SIZE, aligned_crop
from cls_gan.attributes import Attributes
from cls_gan.config import Subject
from cls_gan.data import celeba
from cls_gan.data.sources import Photo, Source, read_source
from cls_gan.detection import NoFaceError, find_faces
from gan_kit.arguments import whole_number
from gan_kit.prepared import is_prepared, new_set, require_format, require_mended, saved_splits, shuffled_key
from gan_kit.tensors import to_images

FORMAT_VERSION = 1
SIZES: dict[Subject, int] = {"faces": 128, "scenes": 256}
TEST_SHARE = 0.15
PROBES, PORTRAIT_SHARE = 16, 0.7


def prepare(
    source: str,
    out: Path,
    attributes: Sequence[str] = (),
    subject: Subject | None = None,
    size: int | None = None,
    seed: int = 0,
    skip_bad: bool = False,
) -> tuple[datasets.DatasetDict, list[str]]:
    """Write the photos of `source` to `out`. Returns the set, and the problems that `skip_bad` passed over."""
    found = read_source(source)
    official = celeba.is_celeba(found.names)
    wanted = (
        found.names if list(attributes) == ["all"] else attributes or (celeba.ATTRIBUTES if official else found.names)
    )
    columns = list(dict.fromkeys(map(Attributes(tuple(found.names)).index, wanted)))
    subject = subject or ("faces" if official else _subject_of(found))
    size = SIZES[subject] if size is None else whole_number("--size", size, 16)
    with new_set(out) as writer:
        failures = writer.store([partial(_square, photo, subject, size) for photo in found.photos], subject)
        problems = found.problems + [
            f"{p.named_at}: {why}" for p, why in zip(found.photos, failures, strict=True) if why
        ]
        require_mended(problems, skip_bad)
        rows = [
            {
                "id": photo.id,
                "image": number,
                "labels": [place for place, column in enumerate(columns) if photo.labels[column]],
                "subject": subject,
                "format_version": FORMAT_VERSION,
            }
            for number, photo in enumerate(found.photos)
            if not failures[number]
        ]
        train, test = _split_last(rows) if official else _split_evenly(rows, seed)
        features = datasets.Features(
            id=datasets.Value("string"),
            image=datasets.Image(),
            labels=datasets.List(datasets.ClassLabel(names=[found.names[column] for column in columns])),
            subject=datasets.Value("string"),
            format_version=datasets.Value("int8"),
        )
        if not (train and test):
            raise ValueError(f"{source} has {len(rows)} usable photos, too few to hold some out for testing")
        writer.write({"train": train, "test": test}, features)
    return datasets.load_from_disk(out), problems


def open_labelled(data: str, workspace: Path) -> datasets.DatasetDict:
    """Open a prepared set or its Hub id. A raw source is first prepared under `workspace`, once per content."""
    splits = saved_splits(data)
    if splits is None or not is_prepared(splits):
        found = read_source(data)
        facts = found.names, found.problems, [(photo.id, photo.labels, photo.stamp) for photo in found.photos]
        cached = workspace / hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
        splits = datasets.load_from_disk(cached) if cached.exists() else prepare(data, cached)[0]
    require_format(data, splits, ["train", "test"], "a labelled set made by `cls-gan prepare`", FORMAT_VERSION)
    return splits


def _subject_of(source: Source) -> Subject:
    """Faces, if most of a few photos show one."""
    portraits = []
    for photo in source.photos[:: max(1, len(source.photos) // PROBES)]:
        try:
            picture = photo.read()
        except OSError:
            continue  # it is reported with the rest
        portraits.append(bool(find_faces(picture, only_largest=True)))
    return "faces" if sum(portraits) > PORTRAIT_SHARE * len(portraits) else "scenes"


def _square(photo: Photo, subject: Subject, size: int) -> Image.Image:
    picture = photo.read()
    if subject == "scenes":
        return ImageOps.fit(picture, (size, size), Image.Resampling.BICUBIC)
    if picture.size == CELEBA_SIZE:
        return picture.crop(CELEBA_CROP).resize((size, size), Image.Resampling.BICUBIC)
    if not (faces := find_faces(picture, only_largest=True)):
        raise NoFaceError(f"no face was found in {photo.id}")
    return to_images(aligned_crop(picture, faces[0].placement, size))[0]


def _split_last(rows: list[dict]) -> tuple[list[dict], list[dict]]:
    """The paper's split. A small excerpt of CelebA gives up a fifth."""
    cut = len(rows) - min(celeba.TEST_ROWS, max(1, len(rows) // 5))
    return rows[:cut], rows[cut:]


def _split_evenly(rows: list[dict], seed: int) -> tuple[list[dict], list[dict]]:
    """Shuffled, with the same share held out of each combination of labels."""
    rows = sorted(rows, key=lambda row: shuffled_key(seed, row["id"]))
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row["labels"])].append(row["id"])
    in_order = [name for labels in sorted(groups) for name in groups[labels]]
    every = max(round(1 / TEST_SHARE), len(rows) // celeba.TEST_ROWS)
    held_out = set(in_order[1::every])
    return [row for row in rows if row["id"] not in held_out], [row for row in rows if row["id"] in held_out]
