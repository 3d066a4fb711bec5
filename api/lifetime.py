"""One stored life: its tables and episodes, the agent at any tick, and its branches."""

import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray

from uema.api.agent import Agent
from uema.api.episodes import lazy_dataset
from uema.lifecycle import resources
from uema.lifecycle.config import configuration
from uema.lifecycle.daemon import control, loop, standby
from uema.lifecycle.daemon.wall_clock import signals_raising_flags
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives import birth, branching, queries
from uema.lifecycle.lives.names import (
    life_named,
    lineage_at,
    stage_ticks,
    tick_or_stage,
    usual_home,
)
from uema.lifecycle.lives.restore import restored
from uema.lifecycle.lives.toys import scenes_of
from uema.lifecycle.reports import minds, scoring
from uema.lifecycle.reports.export import kept_ticks, left_out
from uema.lifecycle.reports.labelled import LabelledRecording
from uema.lifecycle.reports.scoring import Figures
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Json

if TYPE_CHECKING:
    from uema.agent.body.carer import Care

#: A tick, or the name of a stage for its first tick.
When = int | str
Folder = str | os.PathLike[str] | None


class Lifetime:
    """Every call reads the newest commit, so it follows a life that is running."""

    def __init__(self, home: Home, name: str) -> None:
        self._home, self.name = home, life_named(home, name).name
        self._token = object()
        weakref.finalize(self, standby.release, self._token)

    def __repr__(self) -> str:
        life = self._lineage().life
        return f"<Lifetime {life.name!r} at tick {life.tick}, in {life.stage}>"

    @property
    def tick(self) -> int:
        """The number of ticks that are committed."""
        return self._lineage().tick

    @property
    def stages(self) -> dict[str, int]:
        """The first tick of each stage that it has reached."""
        return stage_ticks(self._lineage())

    def status(self) -> Json:
        return queries.status(self._home, self._lineage().life)

    def config(self, at: When | None = None) -> Json:
        return branching.config_at(self._lineage(at)).model_dump(mode="json")

    def history(self, *kinds: str) -> pd.DataFrame:
        """A row for each event, inherited ones included, with a column for each detail."""
        return _table(queries.history(self._lineage(), kinds), "tick", "kind", "life")

    def metrics(self, *names: str) -> pd.DataFrame:
        """By tick: these recorded metrics, or all."""
        lineage = self._lineage()
        entries = queries.metric_history(lineage, names or sorted(lineage.life.metrics))
        table = _table(entries, "tick", "metric", "value").astype({"value": float})
        return table.pivot(index="tick", columns="metric", values="value")

    def assessments(self) -> pd.DataFrame:
        """By tick: the figures of every assessment that has been made."""
        found = scoring.assessed_ticks(self._lineage())
        return pd.DataFrame(list(found.values()), pd.Index(list(found), name="tick"), dtype=float)

    def specialists(self) -> pd.DataFrame:
        return _table(minds.minds(self._lineage()), "id").set_index("id")

    def dreams(self) -> pd.DataFrame:
        return _table(queries.dreams(self._lineage()), "number", "tick").set_index("number")

    def episodes(self, truth: bool = False) -> xarray.Dataset:
        """Every tick since the last that was dropped. Nothing is read until it is used.

        The `truth_*` arrays, such as `truth_toys`, are there only with `truth=True`.
        """
        lineage = self._lineage()
        ticks = kept_ticks(lineage, None, None)
        for gap in left_out(lineage, ticks, None, None):
            warnings.warn(gap, stacklevel=2)
        return lazy_dataset(LabelledRecording.of(lineage), ticks, truth)

    @contextmanager
    def agent(self, at: When | None = None) -> Iterator[Agent]:
        """A copy of the agent as it was, made by living again from the checkpoint before."""
        lineage = self._lineage(at)
        with restored(lineage) as found:
            found.life.scenes = scenes_of(lineage)
            yield Agent(found.life)

    def assess(self, *patterns: str, at: When | None = None) -> Figures:
        """The figures that match, such as `skills.*`, or all. They are also kept."""
        wanted = patterns or scoring.EVERYTHING
        figures = scoring.assess(self._lineage(at), None, wanted, alone=True)
        return scoring.matching(figures, wanted)

    def branch(
        self, name: str, at: When | None = None, settings: Mapping[str, Any] | None = None
    ) -> "Lifetime":
        """A new life, stopped, that shares this one's past."""
        changes = configuration.changes_from_table(settings or {})
        return Lifetime(self._home, branching.branch(self._lineage(at), name, changes).name)

    def live(self, until: When, callback: "Callable[[Care], object] | None" = None) -> "Lifetime":
        """Let it live in this process. An interrupt commits first.

        It stays in memory for the next call, until this object goes or another life lives.
        `callback` is given a `Care` before every tick. What it asks for is recorded, so the life
        never needs it again. An exception in it commits the life, and is raised here.
        """
        if callback is not None and not callable(callback):
            raise InputError(f"the callback must be a function of one Care, not {callback!r:.60}")
        goal, life = tick_or_stage(str(until)), self._lineage().life
        control.refuse_running(self._home, life)
        run = loop.Run(
            tick=goal if isinstance(goal, int) else None,
            stage=goal if isinstance(goal, str) else None,
            parallel=resources.usable_cores() > 1,
            unattended=True,
            held_for=self._token,
            callback=callback,
        )
        with signals_raising_flags() as flags:
            life, reason = loop.live(self._home, life, run, flags)
        if reason == "SIGINT":
            raise KeyboardInterrupt
        if not run.is_done(life.tick, life.stage):
            raise LifeError(f"{life.name!r} stopped at tick {life.tick}: {reason}")
        return self

    def _lineage(self, at: When | None = None) -> Lineage:
        return lineage_at(self._home, self.name if at is None else f"{self.name}@{at}")


def open_life(name: str = "default", home: Folder = None) -> Lifetime:
    """`home` is the data folder; by default the one that the command line uses."""
    return Lifetime(_home(home), name)


def start_life(
    name: str, settings: Mapping[str, Any] | None = None, home: Folder = None
) -> Lifetime:
    """The life of that name, born now if need be. Settings that contradict it are refused."""
    changes, place = configuration.changes_from_table(settings or {}), _home(home)
    return Lifetime(place, birth.ensure_life(place, name, changes).name)


def lives(home: Folder = None) -> pd.DataFrame:
    """By name: each life's state, tick, stage, parent and age in months."""
    columns = ["name", "state", "tick", "stage", "parent", "branch_tick", "age_months"]
    found = [life for life in queries.family(_home(home)) if life["state"] != "deleted"]
    return _table(found, *columns)[columns].set_index("name")


def _home(folder: Folder) -> Home:
    return usual_home(None if folder is None else Path(folder))


def _table(rows: Sequence[Json], *first: str) -> pd.DataFrame:
    """The `first` columns are there even if no row is."""
    later: Iterable[str] = (key for row in rows for key in row)
    return pd.DataFrame(list(rows), columns=list(dict.fromkeys([*first, *later])))
