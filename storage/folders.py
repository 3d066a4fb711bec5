"""A life's folder: its files, its manifests and the lock of whoever writes there."""

import fcntl
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from uema.storage import files
from uema.storage.errors import BusyError, DamagedFileError
from uema.storage.records import Commit

if TYPE_CHECKING:
    from pydantic import TypeAdapter

DISCARDED_SUFFIX = ".discarded"


@cache
def _commit_type() -> "TypeAdapter[Commit]":
    from pydantic import TypeAdapter

    return TypeAdapter(Commit)


def encode_manifest(commit: Commit) -> bytes:
    """A line with a hash, then the commit as JSON."""
    body = _commit_type().dump_json(commit)
    return hashlib.sha256(body).hexdigest().encode() + b"\n" + body


def decode_manifest(content: bytes, source: Path) -> Commit:
    from pydantic import ValidationError

    checksum, _, body = content.partition(b"\n")
    if hashlib.sha256(body).hexdigest().encode() != checksum:
        raise DamagedFileError(source, "is damaged (its content does not match its hash)")
    try:
        return _commit_type().validate_json(body)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise DamagedFileError(source, f"has an invalid entry at {field}") from None


@dataclass(frozen=True)
class LifeFolder:
    path: Path

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def manifests(self) -> Path:
        return self.path / "manifests"

    @property
    def log(self) -> Path:
        return self.path / "log.jsonl"

    @contextmanager
    def created(self) -> Iterator[None]:
        """Make the folder and hold its lock."""
        self.path.mkdir(parents=True)
        with self.locked("the new life"):
            self.data.mkdir()
            self.manifests.mkdir()
            files.sync_folder(self.path)
            files.sync_folder(self.path.parent)
            yield

    @contextmanager
    def locked(self, name: str, wait_seconds: float = 3.0) -> Iterator[None]:
        """Hold the lock, which the system frees however its process ends."""
        lock = FileLock(self.path / "lock", fallback_to_soft=False)
        try:
            lock.acquire(timeout=wait_seconds)
        except Timeout:
            raise BusyError(f"{name} is already running") from None
        try:
            yield
        finally:
            lock.release()

    def is_locked(self) -> bool:
        # A shared lock, so that two who ask at once do not take each other for a daemon.
        try:
            with (self.path / "lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def manifest_path(self, serial: int) -> Path:
        return self.manifests / f"{serial:09d}.manifest"

    def serials(self) -> list[int]:
        """The commits that have left a manifest."""
        stems = (path.stem for path in self.manifests.glob("*.manifest"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def write_manifest(self, commit: Commit) -> None:
        with files.replacing(self.manifest_path(commit.life.serial)) as file:
            file.write(encode_manifest(commit))

    def read_manifest(self, serial: int) -> Commit:
        path = self.manifest_path(serial)
        try:
            return decode_manifest(path.read_bytes(), path)
        except FileNotFoundError:
            raise DamagedFileError(path, "is missing") from None

    def unlink(self, names: tuple[str, ...]) -> None:
        for name in names:
            (self.data / name).unlink(missing_ok=True)

    def discard(self) -> None:
        """Remove the folder. It is renamed first, so that half of it is never taken for a life."""
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path.rename(self.path.with_suffix(DISCARDED_SUFFIX)))
