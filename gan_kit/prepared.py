"""What all prepared sets share: they are written whole or not at all, embed their pictures and carry a version."""

import hashlib
import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import datasets
from huggingface_hub import HfApi
from PIL import Image
from tqdm import tqdm

from gan_kit.files import require_unused

Row = dict[str, Any]


class SetWriter:
    """Stores pictures in a scratch folder, then writes the splits that name them by number."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def store(self, loaders: Sequence[Callable[[], Image.Image]], title: str) -> list[str | None]:
        """Store each loader's picture under its place in the list. Gives, for each, what is wrong with it."""

        def store_one(number: int) -> str | None:
            try:
                picture = loaders[number]()
            except (OSError, ValueError) as error:
                return str(error)
            content = io.BytesIO()
            picture.save(content, "PNG", compress_level=1)
            (self.scratch / f"{number}.png").write_bytes(content.getvalue())
            return None

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(tqdm(pool.map(store_one, range(len(loaders))), title, len(loaders), disable=None))

    def picture(self, number: int) -> Image.Image:
        return Image.open(io.BytesIO((self.scratch / f"{number}.png").read_bytes()))

    def write(self, splits: Mapping[str, Sequence[Row]], features: datasets.Features) -> None:
        """Each row's `image` is the number of a stored picture."""
        written = datasets.DatasetDict()
        for name, rows in splits.items():
            written[name] = datasets.Dataset.from_generator(
                _with_pictures,
                features,
                str(self.scratch / "cache"),
                gen_kwargs={"rows": tuple(rows), "scratch": self.scratch},
                writer_batch_size=200,
                fingerprint=name,
            )
        written.save_to_disk(self.scratch / "set")


def _with_pictures(rows: Iterable[Row], scratch: Path) -> Iterator[Row]:
    for row in rows:
        yield row | {"image": {"bytes": (scratch / f"{row['image']}.png").read_bytes(), "path": None}}


@contextmanager
def new_set(out: Path) -> Iterator[SetWriter]:
    """The set appears at `out` in one step, when the block ends well."""
    require_unused(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".preparing-", dir=out.parent) as scratch:
        yield SetWriter(Path(scratch))
        Path(scratch, "set").replace(out)


def require_mended(problems: list[str], skip_bad: bool) -> None:
    if problems and not skip_bad:
        raise ValueError("\n  ".join(["mend these, or pass --skip-bad to leave them out:", *problems]))


def saved_splits(data: str) -> datasets.DatasetDict | None:
    """The splits of a saved DatasetDict or of a Hub id. None if `data` is some other file or folder."""
    path = Path(data).expanduser()
    if (path / "dataset_dict.json").is_file():
        return datasets.load_from_disk(path)
    if path.exists():
        return None
    if len(path.parts) == 2 and not path.parent.exists():
        return datasets.load_dataset(data)
    raise FileNotFoundError(f"{data} is not a prepared set, a folder of photos or a Hub id")


def push_set(splits: datasets.DatasetDict, name: str, public: bool) -> None:
    """`private` counts only for a new repository, so an old one's visibility is checked first."""
    api = HfApi()
    name = api.create_repo(name, repo_type="dataset", private=not public, exist_ok=True).repo_id
    if not (public or api.dataset_info(name).private):
        raise ValueError(f"{name} exists and is public, so nothing was uploaded: choose another, or pass --public")
    splits.push_to_hub(name)


def is_prepared(splits: datasets.DatasetDict) -> bool:
    return any("format_version" in rows.column_names for rows in splits.values())


def require_format(data: str, splits: datasets.DatasetDict, names: Sequence[str], what: str, newest: int) -> None:
    if not all(name in splits and "format_version" in splits[name].column_names for name in names):
        raise ValueError(f"{data} is not {what}")
    if (version := splits[names[0]]["format_version"][0]) > newest:
        raise ValueError(f"{data} has format {version}, newer than {newest}: upgrade makeover to read it")


def shuffled_key(seed: int, name: str) -> bytes:
    """Sorting by this shuffles names, and adding a name moves no other."""
    return hashlib.sha256(f"{seed}:{name}".encode()).digest()


def picture_bytes(rows: datasets.Dataset) -> Iterator[bytes]:
    for batch in rows.select_columns("image").cast_column("image", datasets.Image(decode=False)).iter(256):
        yield from (image["bytes"] for image in batch["image"])
