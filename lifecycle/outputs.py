"""Files that a command writes for the user.

Each is checked before the work and again before it appears, is never left half done, and replaces
nothing but an earlier output of its own kind.
"""

import csv
import io
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from uema.lifecycle.errors import InputError
from uema.lifecycle.output_kinds import Kind
from uema.storage import files

if TYPE_CHECKING:
    from PIL.Image import Image

#: What a home keeps for itself, besides its SQLite files. Outputs may lie beside these.
_HOME_ENTRIES = ("lives", "identity", "lock", "cohort.lock", "reserve")


def check_new(path: Path) -> None:
    """For an output that replaces nothing: a pack, or a folder."""
    if os.path.lexists(path):
        raise InputError(f"{path} already exists; remove it, or choose another name")
    _check_place(path)


def check(path: Path, kind: Kind) -> None:
    """For a file that may replace an empty one, or one of its kind. A link is followed."""
    if kind.suffixes and path.suffix.lower() not in kind.suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(kind.suffixes)}")
    _check_place(path)
    if not path.exists():
        if path.is_symlink():
            raise InputError(f"{path} is a link that leads nowhere; choose another name")
    elif not path.is_file() or (path.stat().st_size and not kind.recognises(path)):
        raise InputError(
            f"{path} already exists, and is not a {kind.name} that uema-agent wrote; "
            "move it away, or choose another name"
        )
    elif not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only; choose another name")


def make_folder(path: Path) -> None:
    """A folder for outputs, which may exist already."""
    _check_outside_homes(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"{path} is not a folder") from None


def _check_outside_homes(path: Path) -> None:
    """A home may take what lies among its own files for damage or garbage."""
    for whole in (path.absolute(), _target(path)):
        for entry in (whole, *whole.parents):
            is_reserved = entry.name in _HOME_ENTRIES or entry.name.startswith("catalogue.sqlite")
            if is_reserved and all((entry.parent / name).exists() for name in _HOME_ENTRIES[:2]):
                raise InputError(
                    f"{path} would lie among the files of the home {entry.parent}; "
                    "choose another place"
                )


def _check_place(path: Path) -> None:
    _check_outside_homes(path)
    folder = _target(path).parent if path.exists() else path.parent
    if not folder.is_dir():
        raise InputError(f"{path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{path}: its folder cannot be written to")


def _target(path: Path) -> Path:
    # Unlike `Path.resolve`, this takes a loop of links on every version of Python.
    return Path(os.path.realpath(path))


@contextmanager
def writing(path: Path, kind: Kind) -> Iterator[BinaryIO]:
    """A file that was private stays so."""
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    with files.replacing(_target(path), mode) as file:
        yield file
        check(path, kind)


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """Gives a place for a new file or folder, which takes its name when it is whole."""
    temporary = files.temporary_beside(path)
    try:
        yield temporary
        check_new(path)
        temporary.rename(path)
        files.sync_folder(path.parent)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.unlink(missing_ok=True)


def write_json(path: Path, kind: Kind, document: Any) -> None:
    with writing(path, kind) as file:
        file.write(json.dumps(document, indent=2).encode())


def write_png(path: Path, kind: Kind, image: "Image") -> None:
    from PIL.PngImagePlugin import PngInfo

    texts = PngInfo()
    texts.add_text("Software", kind.mark)
    with writing(path, kind) as file:
        image.save(file, "PNG", pnginfo=texts)


def write_csv(path: Path, kind: Kind, rows: Sequence[Sequence[Any]]) -> None:
    """The first row is the header."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    with writing(path, kind) as file:
        file.write(text.getvalue().encode())


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
