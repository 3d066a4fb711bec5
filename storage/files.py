"""Durable writes, and reads that are checked against the hash in a file's name."""

import fcntl
import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from uema.storage.errors import DamagedFileError, MissingFileError, UnreadableFileError

TEMPORARY_SUFFIX = ".tmp"
CONTENT_NAME = r"[0-9a-f]{64}\.[a-z.]{1,16}"


def sync(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's cache. Network drives refuse F_FULLFSYNC.
    os.fsync(descriptor)
    with suppress(AttributeError, OSError):
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # type: ignore[attr-defined,unused-ignore]


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")


def is_temporary(name: str) -> bool:
    return name.startswith(".") and name.endswith(TEMPORARY_SUFFIX)


def names_in(folder: Path, pattern: str = ".+") -> list[str]:
    """Sorted. A folder that cannot be listed has none, which proves nothing about its files."""
    try:
        return sorted(path.name for path in folder.iterdir() if re.fullmatch(pattern, path.name))
    except OSError:
        return []


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all, even across a power cut."""
    temporary = temporary_beside(path)
    try:
        with open(temporary, "wb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            sync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync_folder(path.parent)


def content_name(content: bytes, suffix: str) -> str:
    return hashlib.sha256(content).hexdigest() + suffix


def write_named_by_content(folder: Path, content: bytes, suffix: str, mode: int = 0o666) -> str:
    name = content_name(content, suffix)
    with replacing(folder / name, mode) as file:
        file.write(content)
    return name


def out_of_reach(path: Path, error: OSError) -> DamagedFileError:
    """Why a file or folder could not be opened."""
    if not isinstance(error, FileNotFoundError):
        return UnreadableFileError(path, f"cannot be read ({error.strerror})")
    for link in (path, *path.parents):
        if link.is_symlink() and not link.exists():
            return UnreadableFileError(path, f"is away (a link leads to {link.readlink()})")
    return MissingFileError(path, "is missing")


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise out_of_reach(path, error) from None


def read_verified(path: Path) -> bytes:
    """The bytes of a file that is named by its content."""
    content = read(path)
    if not path.name.startswith(content_name(content, ".")):
        raise DamagedFileError(path, "is damaged (its content does not match its hash)")
    return content


def is_sound(path: Path) -> bool:
    """Whether `read_verified` succeeds. A file that has not changed is hashed only once."""
    try:
        status = path.stat()
        return _matches_its_name(path, status.st_ino, status.st_ctime_ns)
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _matches_its_name(path: Path, *_version: int) -> bool:
    return path.name.startswith(content_name(path.read_bytes(), "."))
