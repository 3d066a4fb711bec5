"""A life in memory: an organism, its recording, and what has happened since the last commit."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Dream, Event, Living, Moment
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import loader, plugin_history, plugin_needs, toy_copies
from uema.lifecycle.lives.layout import continued, fitted
from uema.lifecycle.lives.toys import Scenes
from uema.storage import checkpoints, segments
from uema.storage.recording import CHECKSUM, Recording
from uema.storage.records import Commit, DreamRecord, EventRecord, FileRecord, plain
from uema.storage.ticks import SEGMENT_TICKS, Range
from uema.storage.writer import Writer

#: These events are committed with a checkpoint that is never thinned out.
_LANDMARKS = {"birth", "branch", "stage", "environment"}


@dataclass
class Uncommitted:
    """Events and dreams are paired with the number of ticks lived when they were logged."""

    events: list[tuple[int, Event]] = field(default_factory=list)
    dreams: list[tuple[int, Dream]] = field(default_factory=list)
    metrics: dict[int, dict[str, float | None]] = field(default_factory=dict)
    #: Asks for a permanent checkpoint where no event or spacing does.
    keep_checkpoint: bool = False


class Life:
    """Steps an organism under its schedule, records each tick, and writes what is new to disk."""

    def __init__(self, organism: Living, config: Config, recording: Recording) -> None:
        self.organism = organism
        self.config = config
        self.recording = recording
        self.uncommitted, self.device = Uncommitted(), "cpu"
        #: Ranges of episodes that replay no longer draws on, each with the tick of its drop.
        self.dropped: list[tuple[int, Range]] = []
        #: While stored ticks are lived again, the stored layout says which columns they have.
        self.keeps_layout = False
        #: The scenes that it is given. Whoever reads its toys first puts its past scenes here.
        self.scenes: Scenes = []
        self._callback: Callable[[Any], object] | None = None

    @property
    def tick(self) -> int:
        return self.organism.tick

    def step(self) -> Moment:
        """Live one tick, and record it."""
        moment = self.advance()
        self.recording.append(moment.row)
        self.uncommitted.events += [(self.tick, event) for event in moment.events]
        self.uncommitted.dreams += [(self.tick, dream) for dream in moment.dreams]
        if moment.metrics:
            self.uncommitted.metrics[self.tick] = plain(moment.metrics)
        return moment

    def advance(self) -> Moment:
        """Live one tick. Scheduled changes are part of it, so a checkpoint precedes them."""
        events = []
        for change in self.config.schedule:
            if change.tick == self.tick:
                had = plugin_needs.installed(self.config)
                changes = self.reconfigure(configuration.changed(self.config, change.set))
                details = {"cause": "schedule", "changes": changes}
                events.append(Event(self.tick, "intervention", details))
                for details in plugin_history.events(had, plugin_needs.installed(self.config)):
                    events.append(Event(self.tick, plugin_history.EVENT, details))
        moment = self.organism.step()
        row = fitted(moment.row, self.recording.layout, self.organism.columns, self.tick - 1)
        if row is moment.row and not events:
            return moment
        return replace(moment, row=row, events=[*events, *moment.events])

    def reconfigure(self, config: Config) -> dict[str, dict[str, Any]]:
        """Returns what changed. Raises ValueError if the body cannot live so."""
        changes = configuration.differences(self.config, config)
        if changes:
            self.organism.reconfigure(config)
            try:
                self.lay_out()
            except ValueError:
                self.organism.reconfigure(self.config)
                raise
        if config.scene != self.config.scene:
            self.scenes.append((self.tick, config.toy_names))
        self.config = config
        return changes

    def lay_out(self, may_rename: bool = False) -> None:
        """Record the organism's present columns from the next tick on."""
        if not self.keeps_layout:
            recording, offered = self.recording, self.organism.columns
            recording.lay_out(continued(recording.layout, offered, recording.length, may_rename))

    def call_back(self, callback: Callable[[Any], object] | None) -> None:
        """Give it a carer's turn on every tick from now on, and record what it does."""
        if callback is not self._callback:
            self._callback = callback
            self.organism.call_back(callback)
            self.lay_out()

    def use_device(self, name: str) -> None:
        try:
            self.organism.use_device(name)
        except ValueError as error:
            raise InputError(str(error)) from error
        self.device = name

    def log(self, kind: str, **details: Any) -> Event:
        """Add to history what happens between two ticks."""
        event = Event(self.tick, kind, details)
        self.uncommitted.events.append((self.tick, event))
        return event

    def drop_episodes(self, ranges: list[Range], cause: str) -> None:
        if ranges:
            self.recording.drop(ranges)
            self.dropped += [(self.tick, span) for span in ranges]
            self.log("intervention", cause=cause, dropped=ranges)

    def must_commit_after(self, moment: Moment) -> bool:
        is_landmark = any(event.kind in _LANDMARKS for event in moment.events)
        is_spaced = self.config.daemon.spacing.keeps(self.tick)
        ends_segment = self.tick % SEGMENT_TICKS == 0 or self._must_commit_before_change()
        return is_landmark or is_spaced or ends_segment

    def _must_commit_before_change(self) -> bool:
        """A new scene may widen the rows, which it cannot within a segment. And a carer may fail
        on the tick of any change, when it is too late for a checkpoint to precede that."""
        if not (keys := [k for c in self.config.schedule if c.tick == self.tick for k in c.set]):
            return False
        has_carer = bool(self.config.scene.carers or self._callback)
        return has_carer or any(key.startswith("scene.") for key in keys)

    def encoded_rows(self) -> bytes:
        return segments.encode(self.recording.unsealed(), self.recording.layout, "tick")

    def encoded_dreams(self) -> bytes:
        dreams = [dream for _, dream in self.uncommitted.dreams]
        names = dreams[0].arrays if dreams else ()
        arrays = {name: np.stack([dream.arrays[name] for dream in dreams]) for name in names}
        arrays["dream_tick"] = np.array([dream.tick for dream in dreams], np.int64)
        return segments.encode(arrays, segments.describe(arrays), "dream")

    def write_commit(self, writer: Writer, with_checkpoint: bool = False) -> Commit:
        """Put everything uncommitted on disk. If that fails, nothing here has changed."""
        stored, serial, news = writer.life, writer.next_serial, self.uncommitted
        files, digest = [], stored.digest
        rows = self.recording.unsealed()
        assert len(rows.get(CHECKSUM, ())) == self.tick - stored.tick, "a commit was skipped"
        if rows:
            content, suffix = self.encoded_rows(), segments.SUFFIX
            files.append(writer.write_file("episodes", content, suffix, stored.tick, self.tick))
        is_landmark = news.keep_checkpoint or any(e.kind in _LANDMARKS for _, e in news.events)
        if rows or with_checkpoint or is_landmark:
            checkpoint, digest = self._write_checkpoint(writer)
            permanent = is_landmark or self.config.daemon.spacing.keeps(self.tick)
            files.append(replace(checkpoint, permanent=permanent))
        dreams: list[DreamRecord] = []
        if news.dreams:
            dream_file, dreams = self._write_dreams(writer)
            files.append(dream_file)
        events = [
            EventRecord(stored.id, serial, lived, int(e.tick), e.kind, plain(e.details))
            for lived, e in news.events
        ]
        newest = {name: value for row in news.metrics.values() for name, value in row.items()}
        config = self.config.model_dump(mode="json")
        files += toy_copies.write_new(writer, [config, [event.details for event in events]])
        life = replace(
            stored,
            condition="alive",
            serial=serial,
            tick=self.tick,
            stage=self.organism.stage,
            asleep=bool(self.organism.asleep),
            digest=digest,
            first_config=stored.first_config or config,
            config=config,
            layout=self.recording.layout,
            environment=loader.environment(self.device),
            progress=plain(asdict(self.organism.progress())),
            metrics=stored.metrics | newest,
        )
        self.uncommitted = Uncommitted()
        if rows:
            self.recording.seal(files[0])
        return Commit(life, tuple(files), tuple(events), tuple(dreams), news.metrics)

    def _write_checkpoint(self, writer: Writer) -> tuple[FileRecord, str]:
        state = self.organism.state()
        # With the serial in it, a checkpoint that replaces a damaged one has a name of its own.
        context = {"config": self.config.model_dump(mode="json"), "serial": writer.next_serial}
        content = checkpoints.encode(state, context)
        file = writer.write_file("checkpoint", content, checkpoints.SUFFIX, self.tick, self.tick)
        return file, checkpoints.digest(state)

    def _write_dreams(self, writer: Writer) -> tuple[FileRecord, list[DreamRecord]]:
        dreams = self.uncommitted.dreams
        first, last = dreams[0][0], dreams[-1][0]
        file = writer.write_file("dreams", self.encoded_dreams(), segments.SUFFIX, first, last)
        return file, [
            DreamRecord(
                file.life_id, file.serial, lived, int(d.tick), file.name, i, plain(d.details)
            )
            for i, (lived, d) in enumerate(dreams)
        ]
