"""Noticing that a running life's folder is no longer where it was."""

import os
from contextlib import chdir, suppress
from pathlib import Path

from uema.storage.home import Home
from uema.storage.records import FileRecord
from uema.storage.writer import Writer


class FolderWatch:
    """Holds the home and the life's folder open, and so knows them under any name."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._open_home = os.open(writer.home.path, os.O_RDONLY)
        self._open_folder = os.open(writer.folder.path, os.O_RDONLY)
        #: What has become of the folder, once it is not in its place.
        self.loss: str | None = None
        #: Whether the writer now writes to the home under its new name.
        self.was_followed = False

    def close(self) -> None:
        os.close(self._open_home)
        os.close(self._open_folder)

    def look(self) -> str | None:
        """Returns `loss`. A renamed home is followed, so that the last ticks can be committed."""
        writer = self._writer
        if self.loss or self._lies_in(writer.home):
            return self.loss
        if moved := self._renamed_home():
            self.loss = f"its home {writer.home.path} was renamed to {moved.path}"
            writer.home, writer.folder = moved, moved.folder(writer.life.id)
            self.was_followed = True
        else:
            self.loss = f"its folder in the home {writer.home.path} was removed or moved away"
        return self.loss

    def path_of(self, file: FileRecord) -> Path:
        """So that a tick that is under way at the rename can still read its past."""
        self.look()
        return self._writer.home.path_of(file)

    def _renamed_home(self) -> Home | None:
        with suppress(OSError), chdir(self._open_home):
            home = Home(Path.cwd(), self._writer.home.database_url)
            return home if self._lies_in(home) else None
        return None

    def _lies_in(self, home: Home) -> bool:
        try:
            return os.path.samestat(
                home.folder(self._writer.life.id).path.stat(), os.fstat(self._open_folder)
            )
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:  # A disk that fails may work again, and the daemon waits for that.
            return True
