"""Writing files so that a crash, or a second run, loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes `path`'s place in one step, once it is written and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists: choose another folder, or remove it")


def unused(path: Path) -> Path:
    """`path`, or if that exists the first free one of `name-2.ext`, `name-3.ext`, ..."""
    if not path.exists():
        return path
    return next(other for n in count(2) if not (other := path.with_stem(f"{path.stem}-{n}")).exists())
