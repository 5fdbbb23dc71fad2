"""Reading the layouts that users bring: CelebA's, a table of labels, a folder a domain, and Hub sets."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import datasets
from PIL import Image

from gan_kit.arguments import name_key
from gan_kit.images import list_images, read_image
from gan_kit.prepared import saved_splits
from gan_kit.tables import file_in, read_cells

Table = tuple[list[str], list[tuple[int, list[str]]]]  # a header, and rows with their line numbers

TRUTH = dict.fromkeys(("1", "+1", "1.0", "yes", "y", "true"), True)
TRUTH |= dict.fromkeys(("0", "-1", "0.0", "-1.0", "no", "n", "false"), False)
IMAGE_COLUMNS = ("image", "imageid", "file", "filename", "path", "photo")  # as `name_key` gives them
OFFICIAL_TABLES = ("list_attr_celeba.txt", "celebamask-hq-attribute-anno.txt")
PICTURE_FOLDERS = (
    "",
    "images",
    "img_align_celeba",
    "img_align_celeba/img_align_celeba",
    "Img/img_align_celeba",
    "CelebA-HQ-img",
)
PICTURE_ARCHIVES = ("img_align_celeba.zip", "Img/img_align_celeba.zip")
DECODE_SIZE = 1024


@dataclass(slots=True)
class Photo:
    id: str
    named_at: str  # where a user would look to mend it
    read: Callable[[], Image.Image]
    labels: bytes  # 0 or 1 for each of the source's names
    stamp: int = 0  # changes with the file


@dataclass
class Source:
    names: list[str]
    photos: list[Photo] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_source(source: str) -> Source:
    if (splits := saved_splits(source)) is not None:
        return _from_splits(source, splits)
    path = Path(source).expanduser().resolve()
    if path.is_file():
        if path.suffix.lower() == ".zip":
            raise ValueError(f"give the folder that holds {path.name} and its table of labels, not the archive")
        return _from_table(path.parent.parent if path.parent.name == "Anno" else path.parent, path)
    files = sorted(file for file in (*path.glob("*"), *path.glob("Anno/*")) if not file.name.startswith((".", "~")))
    tables = [file for file in files if file.name.lower() in (*OFFICIAL_TABLES, "list_attr_celeba.csv")][:1]
    tables = tables or [file for file in files if file.suffix.lower() in (".csv", ".tsv")]
    if len(tables) > 1:
        raise ValueError(f"{path} holds several tables ({', '.join(t.name for t in tables)}): give the path of one")
    return _from_table(path, tables[0]) if tables else _from_folders(path)


def _from_folders(folder: Path) -> Source:
    subfolders = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))
    domains = {path.name: pictures for path in subfolders if (pictures := list_images(path))}
    if len(domains) < 2:
        raise ValueError(
            f"{folder} has neither a table of labels (a .csv with an image column, or list_attr_celeba.txt) "
            "nor at least two folders of pictures, one for each domain"
        )
    source = Source(list(domains))
    for domain, paths in domains.items():
        labels = bytes(name == domain for name in domains)
        for path in paths:
            name = path.relative_to(folder).as_posix()
            source.photos.append(Photo(name, name, partial(read_image, path, DECODE_SIZE), labels, _stamp(path)))
    return source


def _from_table(folder: Path, table: Path) -> Source:
    header, rows = _official_table(table) if table.name.lower() in OFFICIAL_TABLES else _spreadsheet(table)
    keys = [name_key(name) for name in header]
    image = keys.index(min(set(keys) & set(IMAGE_COLUMNS), key=IMAGE_COLUMNS.index))
    columns = [i for i, name in enumerate(header) if name and _holds_labels([cells[i] for _, cells in rows[:1000]])]
    if not columns:
        raise ValueError(f"{table} has no column of labels; they are 1 and -1, 1 and 0, or yes and no")
    source, seen = Source([header[i] for i in columns]), dict[str, Photo]()
    find = _finder(folder, [cells[image] for _, cells in rows[:20]])
    for line, cells in rows:
        where = f"{table.name}, line {line}"
        try:
            if bad := [i for i in columns if cells[i].lower() not in TRUTH]:
                raise ValueError(f"{header[bad[0]]} is {cells[bad[0]]!r}, not 1, 0, -1, yes or no")
            name, read, stamp = find(cells[image])
            photo = Photo(name, where, read, bytes(TRUTH[cells[i].lower()] for i in columns), stamp)
            if seen.setdefault(name, photo).labels != photo.labels:
                raise ValueError(f"{name} has other labels in {seen[name].named_at}")
        except ValueError as error:
            source.problems.append(f"{where}: {error}")
    source.photos = list(seen.values())
    return source


def _holds_labels(cells: list[str]) -> bool:
    """Most cells, not all, so that a slip of the finger is reported and does not drop the column."""
    return 2 * sum(cell.lower() in TRUTH for cell in cells) > sum(map(bool, cells))


def _spreadsheet(path: Path) -> Table:
    def is_header(cells: list[str]) -> bool:
        return sum(map(bool, cells)) > 1 and any(name_key(cell) in IMAGE_COLUMNS for cell in cells)

    return read_cells(path, is_header, "a column named image, and one for each attribute")


def _official_table(path: Path) -> Table:
    """An optional count, the names, and then a file and its labels on each line, parted by spaces."""
    lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
    rows = [(number, line.split()) for number, line in lines if not re.fullmatch(r"\s*\d*\s*", line)]
    if not rows:
        raise ValueError(f"{path} is empty")
    header = ["image", *rows[0][1]]
    for _, cells in rows:
        cells += [""] * (len(header) - len(cells))
    return header, rows[1:]


def _finder(folder: Path, first_cells: Sequence[str]) -> Callable[[str], tuple[str, Callable[[], Image.Image], int]]:
    """From a table's cell to a photo's id, reader and stamp, in whichever usual place holds the first photos."""
    names = [cell.replace("\\", "/") for cell in first_cells if cell]
    homes = [folder / home for home in PICTURE_FOLDERS if any((folder / home / name).is_file() for name in names)]
    archives = [folder / name for name in PICTURE_ARCHIVES if (folder / name).is_file()]
    home = (homes or [folder])[0].resolve()

    def in_folder(cell: str) -> tuple[str, Callable[[], Image.Image], int]:
        path = file_in(home, cell)
        return path.relative_to(home).as_posix(), partial(read_image, path, DECODE_SIZE), _stamp(path)

    if homes or not archives:
        return in_folder
    try:
        archive = zipfile.ZipFile(archives[0])
    except zipfile.BadZipFile as error:
        raise OSError(f"{archives[0]} is truncated or damaged: {error}") from error
    members = {member.filename.rpartition("/")[2]: member for member in archive.infolist()}

    def in_archive(cell: str) -> tuple[str, Callable[[], Image.Image], int]:
        if cell not in members:
            raise ValueError(f"{cell} is not in {archives[0].name}")
        return cell, partial(_read_member, archive, members[cell]), members[cell].CRC

    return in_archive


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Image.Image:
    try:
        return read_image(io.BytesIO(archive.read(member)))
    except zipfile.BadZipFile as error:
        raise OSError(f"{member.filename} is damaged: {error}") from error


def _stamp(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def _from_splits(name: str, splits: datasets.DatasetDict) -> Source:
    """The test split comes last, as it does in CelebA's own order."""
    rows = datasets.concatenate_datasets([splits[split] for split in sorted(splits, key=lambda split: split == "test")])
    simple = [column for column, kind in rows.features.items() if isinstance(kind, datasets.Value)]
    cells = {column: [str(value).lower() for value in rows[column][:]] for column in simple}
    names = [column for column in simple if TRUTH.keys() >= set(cells[column])]
    if "image" not in rows.column_names or not names or "format_version" in names:
        raise ValueError(f"{name} is no raw set of photos: it needs a column named image, and one for each attribute")
    images = rows.select_columns("image")

    def read(index: int) -> Image.Image:
        return read_image(images[index]["image"])

    source, stamp = Source(names), int(rows._fingerprint, 16)
    for index, values in enumerate(zip(*(cells[column] for column in names), strict=True)):
        labels = bytes(TRUTH[value] for value in values)
        source.photos.append(Photo(str(index), f"row {index}", partial(read, index), labels, stamp))
    return source
