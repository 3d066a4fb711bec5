"""Durable writes, and reads that are checked against the hash in a file's name."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from uema.storage.errors import DamagedFileError

TEMPORARY_SUFFIX = ".tmp"


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all, even across a power cut."""
    temporary = temporary_beside(path)
    try:
        with temporary.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync_folder(path.parent)


def content_name(content: bytes, suffix: str) -> str:
    return hashlib.sha256(content).hexdigest() + suffix


def write_named_by_content(folder: Path, content: bytes, suffix: str) -> str:
    name = content_name(content, suffix)
    with replacing(folder / name) as file:
        file.write(content)
    return name


def read_verified(path: Path) -> bytes:
    """The bytes of a file that is named by its content."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise DamagedFileError(path, "is missing") from None
    except OSError as error:
        raise DamagedFileError(path, f"cannot be read ({error.strerror})") from error
    if not path.name.startswith(content_name(content, ".")):
        raise DamagedFileError(path, "is damaged (its content does not match its hash)")
    return content
