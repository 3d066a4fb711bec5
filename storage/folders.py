"""A life's folder: its files, its manifests and the lock of whoever writes there."""

import fcntl
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from uema.storage import files
from uema.storage.errors import BusyError, DamagedFileError, MissingFileError, StorageError
from uema.storage.manifests import decode_manifest, encode_manifest, fingerprint
from uema.storage.records import Commit

DISCARDED_SUFFIX = ".discarded"


def file_mode_in(lives: Path) -> int:
    """Whoever may read a home's `lives` folder may read what is written in the home."""
    return lives.stat().st_mode & 0o666


def obstacle(folder: Path) -> DamagedFileError | None:
    """Why a folder cannot be listed."""
    try:
        with os.scandir(folder):
            return None
    except OSError as error:
        return files.out_of_reach(folder, error)


@dataclass(frozen=True)
class LifeFolder:
    """One life's folder: its data files, manifests, log and lock."""

    path: Path

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def manifests(self) -> Path:
        return self.path / "manifests"

    @property
    def copies(self) -> Path:
        """Each manifest once more, under a name that another copy of the home cannot overwrite."""
        return self.path / "manifest-copies"

    @property
    def log(self) -> Path:
        return self.path / "log.jsonl"

    @property
    def lock(self) -> Path:
        return self.path / "lock"

    @property
    def file_mode(self) -> int:
        return file_mode_in(self.path.parent)

    def away(self) -> DamagedFileError | None:
        """A part of the folder that may hold anything: it cannot be read, or is a broken link."""
        found = map(obstacle, (self.path, self.data, self.manifests, self.copies))
        return next((e for e in found if e and not isinstance(e, MissingFileError)), None)

    def require(self) -> None:
        if error := obstacle(self.path) or self.away():
            raise StorageError(f"{error}; nothing was changed, so bring it back and try again")

    @contextmanager
    def created(self) -> Iterator[None]:
        """Make the folder and hold its lock."""
        self._make(self.path)
        self.lock.touch(self.file_mode)
        with self.locked("the new life"):
            self._make(self.data)
            self.log.touch(self.file_mode)
            yield

    @contextmanager
    def locked(self, name: str, wait_seconds: float = 3.0) -> Iterator[None]:
        """Hold the lock, which the system frees however its process ends."""
        # The lock would make an empty folder in the place of one that has been moved.
        self.require()
        lock = FileLock(self.lock, fallback_to_soft=False)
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
            with self.lock.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def write_file(self, content: bytes, suffix: str) -> str:
        return files.write_named_by_content(self.data, content, suffix, self.file_mode)

    def unlink(self, names: Iterable[str]) -> None:
        for name in names:
            (self.data / name).unlink(missing_ok=True)

    def manifest_path(self, serial: int) -> Path:
        return self.manifests / f"{serial:09d}.manifest"

    def copy_path(self, commit: Commit) -> Path:
        return self.copies / f"{commit.life.serial:09d}-{fingerprint(commit)}.manifest"

    def copies_by_serial(self) -> dict[int, list[str]]:
        """Only a life that has diverged has two for one serial."""
        found = defaultdict(list)
        for name in files.names_in(self.copies, r"\d{9}-[0-9a-f]{16}\.manifest"):
            found[int(name[:9])].append(name)
        return dict(found)

    def serials(self) -> list[int]:
        """The commits that have left a manifest, or a copy of one."""
        names = files.names_in(self.manifests, r"\d{9}\.manifest")
        return sorted({int(name[:9]) for name in names} | self.copies_by_serial().keys())

    def write_manifest(self, commit: Commit) -> None:
        content = encode_manifest(commit)
        for path in (self.manifest_path(commit.life.serial), self.copy_path(commit)):
            self._make(path.parent)
            with files.replacing(path, self.file_mode) as file:
                file.write(content)

    def read_manifest(self, serial: int) -> Commit:
        """From its copy, if need be."""
        try:
            return read_commit(self.manifest_path(serial))
        except DamagedFileError:
            for name in files.names_in(self.copies, rf"{serial:09d}-\w+\.manifest"):
                with suppress(DamagedFileError):
                    return read_commit(self.copies / name)
            raise

    def fingerprint_of(self, serial: int) -> str:
        try:
            return fingerprint(self.read_manifest(serial))
        except DamagedFileError:
            return ""

    def discard(self) -> None:
        """Remove the folder. It is renamed first, so that half of it is never taken for a life."""
        with suppress(FileNotFoundError):
            LifeFolder(self.path.rename(self.path.with_suffix(DISCARDED_SUFFIX))).erase()

    def erase(self) -> None:
        """Behind a link, only what a life keeps there is removed."""
        if not self.path.is_symlink():
            shutil.rmtree(self.path)
            return
        logs = self.path.glob(f"{self.log.name}*")
        for part in (self.manifests, self.copies, self.data, self.lock, *logs):
            if part.is_dir() and not part.is_symlink():
                shutil.rmtree(part)
            else:
                part.unlink(missing_ok=True)
        with suppress(OSError):
            self.path.resolve().rmdir()
        self.path.unlink()

    def _make(self, folder: Path) -> None:
        if not folder.is_dir():
            folder.mkdir(self.path.parent.stat().st_mode & 0o777)
            files.sync_folder(folder.parent)


def read_commit(path: Path) -> Commit:
    return decode_manifest(files.read(path), path)
