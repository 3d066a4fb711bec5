"""What can go wrong with stored lives. Every message is one line, fit to show to a user."""

import errno
from pathlib import Path


class StorageError(Exception):
    """Something stored cannot be read or written."""


class BadRequestError(StorageError):
    """The user asked for what cannot be: a name that is taken, a file that is no pack."""


class DamagedFileError(StorageError):
    """A file cannot be used. Unless it is one of the two kinds below, its content is wrong."""

    state = "damaged"

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} {problem}")
        self.path = path
        self.problem = problem


class MissingFileError(DamagedFileError):
    """It may be sound, and somewhere else."""

    state = "missing"


class UnreadableFileError(DamagedFileError):
    """It may be sound, and the system does not let it be read."""

    state = "unreadable"


class DivergedError(StorageError):
    """A life's folder holds commits that do not follow from one another."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"two copies of {name!r} have diverged, and one was copied over the other; "
            "`uema-agent rebuild` keeps both, as separate lives"
        )


class MissingEpisodesError(StorageError):
    """Ticks were asked for whose recording has been dropped."""


class DatabaseUnavailableError(StorageError):
    """The database cannot be used now, and may be later."""


class DatabaseDamagedError(StorageError):
    """The SQLite file is no longer a database."""


class BusyError(StorageError):
    """Another process holds the life."""


def is_out_of_room(error: BaseException) -> bool:
    """Whether a write failed on a full disk, a quota or a limit on file size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
