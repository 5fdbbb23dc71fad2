"""Reading the tables that people save from spreadsheets."""

import csv
import io
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath


def read_cells(
    path: Path, is_header: Callable[[list[str]], bool], needs: str
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and each non-empty row below it with its line number, padded to the header's length.

    The header is the first row that `is_header` accepts, and it settles the delimiter.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' ({error})") from error
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}") from error
        for position, (_, header) in enumerate(rows):
            if is_header(header):
                repeated = [cell.lower() for cell in header]
                return header, [
                    (line, row + [""] * (len(header) - len(row)))
                    for line, row in rows[position + 1 :]
                    if any(row) and [cell.lower() for cell in row] != repeated
                ]
    raise ValueError(f"{path} needs a header row with {needs}")


def read_table(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Each non-empty row with its line number, keyed by lower-case column name."""
    header, rows = read_cells(
        path, lambda cells: set(required) <= {cell.lower() for cell in cells}, f"the columns {', '.join(required)}"
    )
    header = [cell.lower() for cell in header]
    if twice := [name for name in required if header.count(name) > 1]:
        raise ValueError(f"{path} has more than one column named {twice[0]}")
    return [(line, dict(zip(header, row, strict=False))) for line, row in rows]


def file_in(folder: Path, cell: str) -> Path:
    """The file that a table's cell names, with either kind of slash. It must lie inside `folder`, a resolved path."""
    if not cell:
        raise ValueError("the image's path is empty")
    path = (folder / cell.replace("\\", "/")).resolve()
    if not path.is_relative_to(folder) or (PureWindowsPath(cell).drive and not path.exists()):
        raise ValueError(f"{cell} lies outside {folder}; give paths relative to that folder")
    return path
