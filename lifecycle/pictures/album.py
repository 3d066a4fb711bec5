"""Any recorded moment of a life, as an onlooker would see it and as the agent imagined it."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from uema.agent import plugins
from uema.agent.body.portrait import ExternalCamera
from uema.agent.body.setting_up import new_world
from uema.agent.body.world import World
from uema.agent.common.readings import Array, Arrays
from uema.agent.settings import BodySettings, SceneSettings
from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.daemon.live_frame import SHOWN
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import plugin_history, toy_copies
from uema.lifecycle.lives.names import stage_ticks
from uema.lifecycle.lives.restore import recording_of, stored_model
from uema.lifecycle.pictures import drawing
from uema.lifecycle.reports import minds
from uema.storage import files, segments
from uema.storage.errors import MissingEpisodesError
from uema.storage.lineage import Lineage
from uema.storage.records import EventRecord, Json

if TYPE_CHECKING:
    from uema.lifecycle.pictures.imagery import Imagery


@dataclass(frozen=True)
class DreamPictures:
    """One dream, as (height, width, 3) pictures of bytes."""

    tick: int
    twitch: str
    #: The body as it lay, the dream's frames, and what the eye saw at the nearest memories.
    sleeper: Array | None
    frames: Array
    memories: dict[int, Array]


class NoImageryError(Exception):
    """Says why nothing can be imagined from a tick."""


class Album:
    """Not for two threads at once."""

    def __init__(self, lineage: Lineage) -> None:
        self.lineage, self.recording = lineage, recording_of(lineage)
        toy_copies.hold(lineage)
        self.has_eyes = "eye_left" in self.recording.layout
        self._model, self._configs = stored_model(lineage), self._settings_by_tick()
        #: Its own, since one that two threads shared would draw the other's pose.
        self._portraitist = lru_cache(maxsize=8)(ExternalCamera)

    def row(self, tick: int) -> Arrays:
        columns = [name for name in SHOWN if name in self.recording.layout]
        return {
            name: rows[0] for name, rows in self.recording.read(columns, tick, tick + 1).items()
        }

    def config(self, tick: int) -> Config:
        return next(config for since, config in self._configs if since <= tick)

    def minds(self, tick: int) -> list[Json]:
        """The root, and the specialists that were born by that tick, as they stood on it."""
        events = [event for event in self._minds_events if event.tick <= tick]
        return minds.tree(events, self.config(tick), tick)

    def camera(self, tick: int, row: Arrays | None = None) -> ExternalCamera:
        """In that tick's scene. The body is as old as on the `row`, and else as at birth."""
        config = self.config(tick)
        body: dict[str, object] = {"renderer": "rays", "senses": ()}
        if config.body.age_months is not None and (months := age_on(row or {})):
            body["age_months"] = months
        world = _world(config.body.model_copy(update=body), config.scene, self._model)
        return self._portraitist(world)

    def picture(self, tick: int, row: Arrays, width: int, height: int) -> Array:
        return self.camera(tick, row).picture(
            row["truth_pose"], width, height, row.get("truth_toys")
        )

    def carer_events(self, since: int, until: int) -> list[EventRecord]:
        """Both ticks are included."""
        events, tick = self._carer_events, attrgetter("tick")
        return events[bisect_left(events, since, key=tick) : bisect_right(events, until, key=tick)]

    def imagery(self, tick: int) -> "Imagery":
        """From the last checkpoint up to the tick: a later one has learned what is to come."""
        if not self.has_eyes:
            raise NoImageryError("this body has no eyes")
        if missing := plugin_history.missing(self.lineage, plugins.SLOT_ENCODER, plugins.DYNAMICS):
            raise NoImageryError(missing)
        then = max((trained for trained in self._trained if trained <= tick), default=None)
        if then is None:
            first = f"; the first is at tick {min(self._trained):,}" if self._trained else ""
            raise NoImageryError(f"no checkpoint up to that tick has learned dynamics{first}")
        from uema.lifecycle.pictures.imagery import imagined

        plan, checkpoint = self.camera(tick).world.plan, self._trained[then]
        try:
            found = imagined(self.recording, tick, plan, self.config(tick), checkpoint, then)
        except ValueError as error:  # A plug-in has changed, and its stored state no longer fits.
            raise NoImageryError(str(error)) from error
        if found is None:
            raise NoImageryError("the second that follows is not all awake and committed")
        return found

    def dream(self, number: int) -> DreamPictures:
        """`number` counts from 1."""
        dreams = self.lineage.dreams()
        if not 1 <= number <= len(dreams):
            raise InputError(
                f"{self.lineage.life.name!r} has had {len(dreams)} dreams, not {number}"
            )
        if not self.has_eyes:
            raise InputError("this body has no eyes, so its dreams have no pictures")
        dream = dreams[number - 1]
        path = self.lineage.home.folder(dream.life_id).data / dream.file
        files.read_verified(path)
        with segments.SegmentReader(path) as reader:
            slots = reader.arrays()["slots"][dream.position]
        rows = {tick: self._kept_row(tick) for tick in dream.details["nearest_ticks"]}
        sleeper = None
        if asleep := self._kept_row(dream.tick):
            sleeper = self.picture(dream.tick, asleep, 192, 192)
        memories = {tick: row["eye_left"] for tick, row in rows.items() if row}
        frames = drawing.decoded(slots[::2])
        return DreamPictures(dream.tick, dream.details["twitch"], sleeper, frames, memories)

    def _kept_row(self, tick: int) -> Arrays | None:
        try:
            return self.row(tick)
        except MissingEpisodesError:
            return None

    @cached_property
    def _minds_events(self) -> list[EventRecord]:
        return self.lineage.events(["birth", "specialist"])

    @cached_property
    def _carer_events(self) -> list[EventRecord]:
        return self.lineage.events(["carer"])

    @cached_property
    def _trained(self) -> dict[int, Path]:
        begun = stage_ticks(self.lineage).get("dynamics", self.lineage.tick)
        checkpoints = self.lineage.files("checkpoint")
        return {f.start: self.lineage.home.path_of(f) for f in checkpoints if f.start > begun}

    def _settings_by_tick(self) -> list[tuple[int, Config]]:
        """Newest first: the first tick that was lived under each."""
        whole = Lineage.of(self.lineage.home, self.lineage.life)
        config = coming = configuration.stored_config(whole.life.config)
        configs: list[tuple[int, Config]] = []
        # A running life may have passed these since its last commit.
        for change in sorted(config.schedule, key=lambda change: change.tick):
            if change.tick >= whole.tick:
                coming = configuration.changed(coming, change.set)
                configs.insert(0, (change.tick, coming))
        for event in reversed(whole.events(["intervention"])):
            if changes := event.details.get("changes"):
                configs.append((event.tick, config))
                config = configuration.changed(config, {k: p["from"] for k, p in changes.items()})
        return [*configs, (0, config)]


@lru_cache(maxsize=8)
def _world(body: BodySettings, scene: SceneSettings, model: bytes | None) -> World:
    # A picture needs no carer, and so not its package.
    return new_world(body, scene.model_copy(update={"carers": ()}), model)


def age_on(row: Arrays) -> float | None:
    """In months. A body file has none, nor have the ticks that release 0.1.0 recorded."""
    months = float(row.get("age_months", math.nan))
    return None if math.isnan(months) else months


def dream_strip(dream: DreamPictures) -> Image.Image:
    seconds = [f"{frame / 10:.1f} s" for frame in range(len(dream.frames))]
    ticks = "\n".join(map(str, dream.memories))
    rows = {
        f"dream at\ntick {dream.tick}": list(dream.frames),
        f"seed: twitch of\n{dream.twitch}": [] if dream.sleeper is None else [dream.sleeper],
        f"nearest ticks\n{ticks}": list(dream.memories.values()),
    }
    return drawing.sheet(rows, seconds)
