"""Files that a command writes for the user: checked before the work, and never left half done."""

import csv
import io
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from uema.lifecycle.errors import InputError
from uema.storage import files


def check_output(path: Path, *, may_replace: bool, suffixes: Sequence[str] = ()) -> None:
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.is_dir() if may_replace else os.path.lexists(path):
        raise InputError(f"{path} already exists; remove it, or choose another name")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: its folder cannot be written to")


@contextmanager
def folder_appearing(path: Path) -> Iterator[Path]:
    temporary = files.temporary_beside(path)
    try:
        yield temporary
        temporary.rename(path)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def write_csv(path: Path, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    with files.replacing(path) as file:
        file.write(text.getvalue().encode())


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
