"""Keeps a life in memory between two runs in one process, so that it need not be restored."""

import os
from contextlib import ExitStack
from dataclasses import dataclass

from uema.lifecycle.config import plugin_settings
from uema.lifecycle.lives import loader
from uema.lifecycle.lives.life import Life, Uncommitted
from uema.lifecycle.lives.restore import Restored, restored
from uema.storage.lineage import Lineage


@dataclass(frozen=True)
class _Held:
    life: Life
    #: Ends the life's learner processes.
    closing: ExitStack
    owner: object
    pid: int
    #: All that a restore would have gone by.
    stored: tuple[object, ...]

    def close(self) -> None:
        # After a fork, the learners are still the parent's.
        if self.pid == os.getpid():
            self.closing.close()


#: A life in memory is large, so a process holds one at most.
_held: list[_Held] = []


class Standby:
    """Gives one run its life, and may hold that life for the next. `close` ends one not held."""

    def __init__(self, parallel: bool) -> None:
        self._parallel, self._closing = parallel, ExitStack()

    def take_up(self, lineage: Lineage) -> Restored:
        """The life that is held, if nothing stored has changed since, or else a restored one."""
        stored = self._stored(lineage)
        held = _held.pop() if _held else None
        if held is None or held.stored != stored:
            if held:
                held.close()
            del held
            return self._closing.enter_context(restored(lineage, parallel=self._parallel))
        self._closing.enter_context(held.closing)
        # The caller may have changed torch's settings meanwhile.
        loader.fix_arithmetic()
        return Restored(held.life, lineage.files("checkpoint")[-1], [])

    def hold(self, life: Life, lineage: Lineage, owner: object) -> None:
        """Only a life that is exactly as committed. Not one that would keep a GPU, nor one with
        plug-ins, whose code may be reloaded."""
        is_committed = life.tick == lineage.tick and life.uncommitted == Uncommitted()
        if is_committed and life.device == "cpu" and not plugin_settings.switched_on(life.config):
            stored, life.recording.locate = self._stored(lineage), lineage.home.path_of
            _held.append(_Held(life, self._closing.pop_all(), owner, os.getpid(), stored))

    def close(self) -> None:
        self._closing.close()

    def _stored(self, lineage: Lineage) -> tuple[object, ...]:
        life, files = lineage.life, [*lineage.files("episodes"), *lineage.files("checkpoint")]
        commit = lineage.home.path, life.id, life.serial, life.digest
        return *commit, files, loader.environment(), self._parallel, os.getpid()


def release(owner: object) -> None:
    """Let go of the life that is held for that owner, if there is one."""
    if _held and _held[0].owner is owner:
        _held.pop().close()
