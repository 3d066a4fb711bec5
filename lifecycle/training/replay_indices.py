"""Chooses the ticks of a lesson.

Asleep, they come from the whole life: calm spells, surprises and all else. Awake, they are recent,
or among those that the last sleep went over. So what is not slept on is in the end forgotten.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.knowledge import Stage
from uema.agent.learning.lesson import (
    CLIP_TICKS,
    SLOT_SEQUENCE_TICKS,
    UpdateConfig,
    body_sequence_ticks,
    pursues_goals,
)
from uema.lifecycle.contract import Arrays

STRETCHES_AN_UPDATE = 3
CLIPS = 12
#: The windows that a lesson takes from each passage, on average: at least, and for each tick of a
#: long window, whose passages would otherwise fill the memory.
WINDOWS_USED, _USED_A_TICK = 4, 1 / 16
RECENT_TICKS, _LATEST_TICKS = 16_000, 1_000
#: The share of lessons whose largest surprise makes them worth sleeping on.
SURPRISING = 0.2
STATS_COLUMNS = ("settled", "goal", "surprise")

Ranges = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class ReplayIndices:
    """A lesson by reference: its terms, and the first tick of each stretch, clip and passage."""

    terms: UpdateConfig
    stretches: Array
    clips: Array
    sequences: Array


@dataclass(frozen=True)
class ReplayStats:
    #: (lesson,): whether it was spent awake, and without goals; its largest surprise, and when.
    waking: Array
    calm: Array
    surprise: Array
    surprise_tick: Array
    #: (episode, 2): the first tick of what sleep went over, and the tick at which it did.
    slept_stretches: Array
    slept_passages: Array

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
            np.append(self.calm, waking and not pursues_goals(rows)),
            np.append(self.surprise, surprise.max()),
            np.append(self.surprise_tick, now - len(surprise) + surprise.argmax()),
            *(s[s[:, 1] > now - day_ticks] for s in (self.slept_stretches, self.slept_passages)),
        )

    def having_slept_on(self, indices: ReplayIndices) -> "ReplayStats":
        def longer(slept: Array, starts: Array) -> Array:
            return np.vstack([slept, np.stack(np.broadcast_arrays(starts, indices.terms.tick), 1)])

        return ReplayStats(
            self.waking, self.calm, self.surprise, self.surprise_tick,
            longer(self.slept_stretches, indices.stretches),
            longer(self.slept_passages, indices.sequences),
        )  # fmt: skip


def readable(starts: Array, ticks: int, kept: Ranges) -> Array:
    low, high = np.array(kept, np.int64).reshape(-1, 2).T
    return np.asarray(((low <= starts[..., None]) & (starts[..., None] <= high - ticks)).any(-1))


class _Draws:
    """Each gives the first ticks of `count` episodes of `ticks`, or none if there is no room."""

    def __init__(self, terms: UpdateConfig, stats: ReplayStats, kept: Ranges) -> None:
        self.stats, self.now, self.kept = stats, terms.tick, kept
        self.random = RandomStreams(terms.seed, terms.reseed).stream("replay", terms.tick)
        self.lesson_ticks = terms.tick // len(stats.waking)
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
        return self.among(self.stats.waking, count, ticks, max(earliest, self.now - RECENT_TICKS))

    def surprising(self, count: int, ticks: int) -> Array:
        surprise = self.stats.surprise * self.on_disk
        greatest = surprise > np.quantile(surprise, 1 - SURPRISING)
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


def choose(
    terms: UpdateConfig, stats: ReplayStats, kept: Ranges, slots_since: int, window: int
) -> ReplayIndices:
    """Recorded slots from before `slots_since` do not know the self, and serve only in sleep."""
    draw, long = _Draws(terms, stats, kept), body_sequence_ticks(window)[1]
    # A half of the stretches, and a quarter of the passages and of the clips.
    half = -(-STRETCHES_AN_UPDATE * terms.updates // 2) * (terms.stage >= Stage.DYNAMICS)
    used = max(WINDOWS_USED, int(window * _USED_A_TICK))
    some, few = -(-terms.token_updates * terms.token_batch // (4 * used)), CLIPS // 4
    if terms.asleep:
        # Most stretches are calm: among goals there is little babbling to learn from.
        stretches = [draw.calm(2 * half - 2 * (half // 3), SLOT_SEQUENCE_TICKS)]
        stretches += [
            each(half // 3, SLOT_SEQUENCE_TICKS) for each in (draw.surprising, draw.any_age)
        ]
        sequences = [
            draw.any_age(2 * some, long),
            draw.surprising(some, long),
            draw.calm(some, long),
        ]
        clips = [draw.any_age(3 * few, CLIP_TICKS), draw.recent(few, CLIP_TICKS)]
    else:
        stretches = [
            draw.recent(half, SLOT_SEQUENCE_TICKS, slots_since),
            draw.rehearsed(stats.slept_stretches, half, SLOT_SEQUENCE_TICKS, slots_since),
        ]
        again = -(-3 * some // 2)
        sequences = [
            draw.recent(4 * some - again, long),
            draw.rehearsed(stats.slept_passages, again, long),
        ]
        clips = [
            draw.recent(CLIPS // 3, CLIP_TICKS, terms.tick - _LATEST_TICKS),
            draw.recent(CLIPS // 3, CLIP_TICKS),
            draw.rehearsed(stats.slept_passages, CLIPS // 3, CLIP_TICKS),
        ]
    return ReplayIndices(terms, *map(np.concatenate, (stretches, clips, sequences)))
