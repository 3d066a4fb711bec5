"""A life's log: JSON lines in its folder, bounded in size."""

import json
import logging
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

_FILE_BYTES = 5_000_000


class _SilentOnFailure(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk must not end the life by way of its log."""

    def doRollover(self) -> None:
        """The new file is as private as the old."""
        mode = Path(self.baseFilename).stat().st_mode
        super().doRollover()
        Path(self.baseFilename).touch(stat.S_IMODE(mode))


class _Forwarder(logging.Handler):
    """Puts MuJoCo's warnings into the life's log."""

    def __init__(self, log: Any) -> None:
        super().__init__()
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        self._log.warning("mujoco", message=record.getMessage())


@contextmanager
def open_log(path: Path) -> Iterator[Any]:
    import structlog

    handler = _SilentOnFailure(
        path, maxBytes=_FILE_BYTES, backupCount=1, encoding="utf-8", delay=True
    )
    sink = logging.Logger("uema", logging.INFO)
    sink.addHandler(handler)
    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    log = structlog.wrap_logger(sink, processors=processors)
    physics, forwarder = logging.getLogger("uema.mujoco"), _Forwarder(log)
    physics.addHandler(forwarder)
    try:
        yield log
    finally:
        physics.removeHandler(forwarder)
        with suppress(OSError):
            handler.close()


def entries(path: Path) -> list[dict[str, Any]]:
    """Oldest first, without any line that a kill or a full disk cut short."""
    found = []
    for file in (path.with_name(f"{path.name}.1"), path):
        if file.exists():
            for line in file.read_bytes().splitlines():
                with suppress(ValueError):
                    found.append(json.loads(line))
    return found
