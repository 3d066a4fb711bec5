"""Chooses the ticks of a lesson.

Asleep, they come from the whole life: calm spells, surprises and all else. Awake, they are recent,
or among those that the last sleep chose. So what is not slept on is in the end forgotten.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uema.agent.body_model.training import body_sequence_ticks
from uema.agent.common.batches import ReplaySpec
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.common.stages import Stage
from uema.agent.learning.lesson_data import FRAME_SEQUENCE_TICKS, SLOT_SEQUENCE_TICKS, UpdateConfig
from uema.lifecycle.contract import Arrays

SLOT_SEQUENCES_AN_UPDATE, FRAME_SEQUENCES = 3, 12
#: The windows that a lesson takes from each body sequence, on average: at least, and for each tick
#: of a long window, whose sequences would otherwise fill the memory.
WINDOWS_USED, _USED_A_TICK = 3, 1 / 16
_LATEST_TICKS = 1_000
STATS_COLUMNS = ("settled", "goal", "surprise")

Ranges = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class ReplayIndices:
    """A lesson by reference: the first tick of each sequence that it replays."""

    slots: Array
    frames: Array
    body: Array
    #: For each component that has a `replay` of its own.
    own: Arrays = field(default_factory=dict)

    def thinned(self, slots: float, body: float) -> "ReplayIndices":
        """With these shares of the slot sequences and of the body's, evenly spread."""

        def some(starts: Array, share: float) -> Array:
            count = math.ceil(share * len(starts))
            return np.asarray(starts[((np.arange(count) + 0.5) * len(starts) / count).astype(int)])

        return replace(self, slots=some(self.slots, slots), body=some(self.body, body))


@dataclass(frozen=True)
class ReplayStats:
    """What the choice of ticks goes by."""

    #: (lesson,): whether it was spent awake, and without goals; its largest surprise, and when.
    waking: Array
    calm: Array
    surprise: Array
    surprise_tick: Array
    #: (episode, 2): the first tick of what sleep chose, and the tick at which it did.
    slept_slots: Array
    slept_body: Array

    @staticmethod
    def empty() -> "ReplayStats":
        kinds = (bool, bool, np.float32, np.int64)
        return ReplayStats(*(np.empty(0, kind) for kind in kinds), *np.empty((2, 0, 2), np.int64))

    def with_lesson(self, rows: Arrays, now: int, day_ticks: int) -> "ReplayStats":
        """`rows` are the ticks up to `now`. A sleep is rehearsed for `day_ticks`."""
        waking = rows["settled"].mean() > 0.5
        surprise = np.nan_to_num(rows["surprise"]) * rows["settled"]
        return ReplayStats(
            np.append(self.waking, waking),
            np.append(self.calm, waking and not (rows["goal"] > 0).any()),
            np.append(self.surprise, surprise.max()),
            np.append(self.surprise_tick, now - len(surprise) + surprise.argmax()),
            *(s[s[:, 1] > now - day_ticks] for s in (self.slept_slots, self.slept_body)),
        )

    def having_slept_on(self, indices: ReplayIndices, now: int) -> "ReplayStats":
        def longer(slept: Array, starts: Array) -> Array:
            return np.vstack([slept, np.stack(np.broadcast_arrays(starts, now), 1)])

        return replace(
            self,
            slept_slots=longer(self.slept_slots, indices.slots),
            slept_body=longer(self.slept_body, indices.body),
        )


def readable(starts: Array, ticks: int, kept: Ranges) -> Array:
    low, high = np.array(kept, np.int64).reshape(-1, 2).T
    return np.asarray(((low <= starts[..., None]) & (starts[..., None] <= high - ticks)).any(-1))


class _Draws:
    """Each gives the first ticks of `count` episodes of `ticks`, or none if there is no room."""

    def __init__(self, config: UpdateConfig, stats: ReplayStats, kept: Ranges, stream: str) -> None:
        settings = config.settings
        self.settings = settings.components.replay
        self.stats, self.now, self.kept = stats, config.tick, kept
        self.random = RandomStreams(settings.seed, settings.reseed).stream(stream, config.tick)
        self.lesson_ticks = config.tick // len(stats.waking)
        starts = np.arange(0, self.now, self.lesson_ticks)
        self.on_disk = readable(starts, self.lesson_ticks, kept)

    def among(self, lessons: Array, count: int, ticks: int, earliest: int = 0) -> Array:
        edges = np.flatnonzero(np.diff(lessons & self.on_disk, prepend=False, append=False))
        starts, stops = edges.reshape(-1, 2).T * self.lesson_ticks
        starts = starts.clip(min=earliest)
        room = (stops - ticks + 1 - starts).clip(min=0)
        if not room.sum():
            return np.empty(0, np.int64)
        drawn = np.sort(self.random.integers(room.sum(), size=count))
        chosen = np.searchsorted(room.cumsum(), drawn, side="right")
        return np.asarray(starts[chosen] + drawn - (room.cumsum() - room)[chosen])

    def any_age(self, count: int, ticks: int) -> Array:
        return self.among(self.stats.waking, count, ticks)

    def calm(self, count: int, ticks: int) -> Array:
        starts = self.among(self.stats.calm, count, ticks)
        return starts if len(starts) else self.any_age(count, ticks)

    def recent(self, count: int, ticks: int, earliest: int = 0) -> Array:
        return self.among(
            self.stats.waking, count, ticks, max(earliest, self.now - self.settings.recent_ticks)
        )

    def surprising(self, count: int, ticks: int) -> Array:
        surprise = self.stats.surprise * self.on_disk
        greatest = surprise > np.quantile(surprise, 1 - self.settings.surprising)
        if not greatest.any():
            return self.any_age(count, ticks)
        peaks = self.random.choice(self.stats.surprise_tick[greatest], count)
        starts = peaks - self.random.integers(ticks // 4, ticks // 2, count)
        return np.sort(starts.clip(0, self.now - ticks))

    def rehearsed(self, slept: Array, count: int, ticks: int, earliest: int = 0) -> Array:
        starts = slept[(slept[:, 0] >= earliest) & readable(slept[:, 0], ticks, self.kept), 0]
        if not len(starts):
            return self.recent(count, ticks, earliest)
        return np.sort(self.random.choice(starts, count))


def draw_indices(
    config: UpdateConfig,
    stats: ReplayStats,
    kept: Ranges,
    slots_since: int,
    own: Mapping[str, ReplaySpec],
) -> ReplayIndices:
    """Recorded slots from before `slots_since` do not know the self, and serve only in sleep."""
    mind = config.settings.mind
    draw, long = _Draws(config, stats, kept, "replay"), body_sequence_ticks(mind.window)[1]
    # A half of the slot sequences, and a quarter of the body's and of the frames'.
    half = -(-SLOT_SEQUENCES_AN_UPDATE * mind.updates // 2) * Stage(config.stage).runs("prediction")
    used = max(WINDOWS_USED, int(mind.window * _USED_A_TICK))
    some, few = -(-mind.token_updates * mind.token_batch // (4 * used)), FRAME_SEQUENCES // 4
    if config.asleep:
        # Most slot sequences are calm: among goals there is little babbling to learn from.
        slots = [draw.calm(2 * half - 2 * (half // 3), SLOT_SEQUENCE_TICKS)]
        slots += [each(half // 3, SLOT_SEQUENCE_TICKS) for each in (draw.surprising, draw.any_age)]
        body = [
            draw.any_age(some, long),
            draw.surprising(some, long),
            draw.calm(2 * some, long),
        ]
        frames = [
            draw.any_age(3 * few, FRAME_SEQUENCE_TICKS),
            draw.recent(few, FRAME_SEQUENCE_TICKS),
        ]
    else:
        slots = [
            draw.recent(half, SLOT_SEQUENCE_TICKS, slots_since),
            draw.rehearsed(stats.slept_slots, half, SLOT_SEQUENCE_TICKS, slots_since),
        ]
        body = [draw.recent(2 * some, long), draw.rehearsed(stats.slept_body, 2 * some, long)]
        frames = [
            draw.recent(FRAME_SEQUENCES // 3, FRAME_SEQUENCE_TICKS, config.tick - _LATEST_TICKS),
            draw.recent(FRAME_SEQUENCES // 3, FRAME_SEQUENCE_TICKS),
            draw.rehearsed(stats.slept_body, FRAME_SEQUENCES // 3, FRAME_SEQUENCE_TICKS),
        ]
    asked = {}
    for name, spec in own.items():
        draw = _Draws(config, stats, kept, f"replay of {name}")
        asked[name] = (draw.any_age if config.asleep else draw.recent)(spec.count, spec.ticks)
    return ReplayIndices(np.concatenate(slots), np.concatenate(frames), np.concatenate(body), asked)
