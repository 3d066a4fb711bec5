"""What the mind says while it prepares a graph, which takes seconds and happens once a machine."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOGGER = logging.getLogger("uema.graphs")


class _Listener(logging.Handler):
    def __init__(self, tell: Callable[[str], None]) -> None:
        super().__init__(logging.INFO)
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(record.getMessage())


@contextmanager
def told_to(tell: Callable[[str], None]) -> Iterator[None]:
    listener, level = _Listener(tell), _LOGGER.level
    _LOGGER.setLevel(min(_LOGGER.getEffectiveLevel(), logging.INFO))
    _LOGGER.addHandler(listener)
    try:
        yield
    finally:
        _LOGGER.removeHandler(listener)
        _LOGGER.setLevel(level)
