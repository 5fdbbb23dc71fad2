"""What all prepared sets share: they are written whole or not at all, embed their pictures and carry a version."""

import hashlib
import io
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import datasets
from datasets.arrow_writer import ArrowWriter
from huggingface_hub import HfApi
from PIL import Image
from tqdm import tqdm

from gan_kit.files import require_unused

Row = dict[str, Any]

WRITTEN_AT_ONCE, READS_A_MAPPING = 1000, 512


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
        # `save_to_disk` would copy every picture once more, through memory. It lays out the folder for one row a
        # split, and then each split's file is written again with all its rows.
        folder = self.scratch / "set"
        first_rows = {name: [self._with_picture(rows[0])] for name, rows in splits.items()}
        datasets.DatasetDict(
            {name: datasets.Dataset.from_list(rows, features) for name, rows in first_rows.items()}
        ).save_to_disk(folder)
        for name, rows in splits.items():
            (file,) = (folder / name).glob("*.arrow")
            with ArrowWriter(features=features, path=str(file), writer_batch_size=WRITTEN_AT_ONCE) as writer:
                for row in tqdm(rows, name, disable=None):
                    writer.write(features.encode_example(self._with_picture(row)))
                writer.finalize()

    def _with_picture(self, row: Row) -> Row:
        return row | {"image": {"bytes": (self.scratch / f"{row['image']}.png").read_bytes(), "path": None}}


class Pictures:
    """The pictures of some rows, however many, in bounded memory.

    What Arrow has read of a mapped file stays resident until the mapping is dropped, so this maps it anew now and then.
    """

    def __init__(self, rows: datasets.Dataset) -> None:
        self._count, self._reads = len(rows), 0
        self._rows = rows.select_columns("image").cast_column("image", datasets.Image(decode=False))

    def __getitem__(self, index: int) -> Image.Image:
        return Image.open(io.BytesIO(self._mapped(1)[index]["image"]["bytes"]))

    def contents(self) -> Iterator[bytes]:
        for start in range(0, self._count, READS_A_MAPPING):
            images = self._mapped(READS_A_MAPPING)[start : start + READS_A_MAPPING]["image"]
            yield from (image["bytes"] for image in images)

    def _mapped(self, reads: int) -> datasets.Dataset:
        self._reads += reads
        if self._reads >= READS_A_MAPPING:
            self._rows, self._reads = pickle.loads(pickle.dumps(self._rows)), 0  # a mapped table pickles as its path
        return self._rows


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
