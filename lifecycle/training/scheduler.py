"""Sets a lesson at fixed ticks, and hands its weights to the acting mind one lesson later.

Between two handovers the saved state is the lesson's input and the indices of its ticks. So a
commit never waits for the learner, and where or when a lesson is worked makes no difference to the
life.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uema.agent.body_model.cuda_graph import CudaGraphRunner
from uema.agent.common.batches import ReplaySpec
from uema.agent.common.component import Component, for_acting, save_components
from uema.agent.common.devices import CPU, Device
from uema.agent.common.pacing import Pacing
from uema.agent.common.readings import Array, Arrays
from uema.agent.common.saved_state import as_arrays, record_arrays, record_from, under, within
from uema.agent.common.stages import Stage
from uema.agent.components import Components, by_name
from uema.agent.learning.lesson_data import LessonData, UpdateConfig
from uema.agent.settings import AgentSettings
from uema.lifecycle.contract import Past
from uema.lifecycle.training.learned_state import Holdings, owner_of, replaced
from uema.lifecycle.training.learner_pool import LearnerPool
from uema.lifecycle.training.replay import Replay
from uema.lifecycle.training.replay_indices import (
    STATS_COLUMNS,
    ReplayIndices,
    ReplayStats,
    draw_indices,
)
from uema.lifecycle.training.trainer import (
    ALL_GROUPS,
    GroupResults,
    Groups,
    Trainer,
    UpdateResult,
    joined,
)
from uema.specialists.controller import SpecialistController
from uema.specialists.settings import LessonSettings

#: Times in a row that a learner process may die before lessons stay in this one.
DEATHS_ALLOWED = 3
#: For one component in one lesson.
MOST_REPLAYED_TICKS = 65_536


class TrainingScheduler:
    """Keeps the learned state, of which the acting mind's `components` and `controller` are
    copies."""

    version = 3

    def __init__(
        self,
        components: Components,
        controller: SpecialistController,
        past: Past,
        readings: Sequence[str],
        parallel: bool,
    ) -> None:
        self.components, self.controller = components, controller
        self.past, self.readings, self.parallel = past, readings, parallel
        settings = components.context.settings
        self.device, self._trainer = CPU, Trainer(components.plan, settings, CPU)
        self._learned = save_components(self._trainer.members())
        #: The lesson that is set.
        self._config = UpdateConfig(LessonSettings.of(settings))
        self._indices, self._stats = ReplayIndices(*np.empty((3, 0), np.int64)), ReplayStats.empty()
        self._columns: Sequence[str] = ()
        self._pool: LearnerPool | None = None
        self._workers, self._acting = 1, Holdings()
        #: What supplies the trainer in this process, and those in the others.
        self._supply, self._pool_supply = self._new_supply(), self._new_supply()
        #: While the pool is at work: the edges of what could be read when it began.
        self._begun: list[int] | None = None
        #: The lesson that is set, once it has been read for the pool.
        self._lesson: LessonData | None = None
        #: Lessons in a row that came to numbers that are not finite.
        self.failures = 0
        #: Lessons in a row on which a process died. It is no part of the life's state.
        self.deaths = 0

    def configure(self, columns: Sequence[str]) -> None:
        """Follow the acting mind's set of components. `columns` are those that may be replayed."""
        for name, spec in self._replay_specs(Stage.COHERENCE).items():
            if wrong := sorted(set(spec.columns) - set(columns)):
                raise ValueError(
                    f"the component {name!r} cannot replay {wrong[0]!r}; choose from "
                    + ", ".join(columns)
                )
            if spec.ticks < 1 or not 0 < spec.ticks * spec.count <= MOST_REPLAYED_TICKS:
                raise ValueError(
                    f"the component {name!r} may replay 1 to {MOST_REPLAYED_TICKS} ticks"
                )
        if columns != self._columns or self._owners() != set(map(owner_of, self._learned)):
            self.close()
            self._columns = columns
            self._match_components()

    def use(self, device: Device) -> None:
        self.close()
        body, self.device = self.components.body_model, device
        # A GPU in exclusive mode would refuse the learner process.
        self.parallel = self.parallel and device.is_shared()
        body.runner = None if device == CPU else CudaGraphRunner(body.network, device)
        self._trainer = Trainer(self.components.plan, self.components.context.settings, device)
        self._supply = self._new_supply()

    def spread_over(self, workers: int) -> None:
        """Use at most this many processes, the acting one among them."""
        if workers != self._workers:
            self.close()
            self._workers = workers

    def keep_busy(self) -> None:
        """Have the other cores work on the lesson that is set, if they are not already."""
        if not self.parallel or self._workers < 2 or self._begun:
            return
        if self._pool is None:
            given = self.components.plan, self._config.settings, self.device
            self._pool, self._pool_supply = (
                LearnerPool(*given, self._workers - 1),
                self._new_supply(),
            )
        if self._config.tick:
            self._begun = self._edges()
            lesson = self._lesson or self._read(self._pool_supply, self._config, self._indices)
            self._lesson = replace(lesson, config=self._config)
            self._pool.begin(self._learned, self._lesson)

    def hand_over(
        self, config: UpdateConfig, slots_since: int, day_ticks: int
    ) -> UpdateResult | None:
        """Finish the lesson that is set, if there is one, act on it, and set the next."""
        settings, now = config.settings, config.tick
        rows = self.past.read(STATS_COLUMNS, now - settings.mind.lesson_ticks, now)
        stats, specs = (
            self._stats.with_lesson(rows, now, day_ticks),
            self._replay_specs(config.stage),
        )
        drawn = draw_indices(config, stats, self.past.kept(), slots_since, specs)
        # Awake, slot sequences cost little, and valence needs many to find a pain among them.
        following = drawn.thinned(
            slots=self._share_of(self.components.dynamics, settings) if config.asleep else 1,
            body=self._share_of(self.components.body_model, settings),
        )
        result = joined(self._finish(config, following)) if self._config.tick else None
        if result:
            self.failures = 0 if result.state else self.failures + 1
            self._learned = replaced(self._learned, result.state or {})
        self.controller.take(within("specialists", self._learned))
        # Which seats a lesion silences depends on who the finished lesson left in them.
        silenced = tuple(self.controller.silenced(settings.lesions).tolist())
        self._indices, self._config = (
            following,
            replace(
                config,
                settings=settings.model_copy(update={"silenced": silenced}),
                learning_rate=config.learning_rate / 4**self.failures,
            ),
        )
        self._stats = stats.having_slept_on(drawn, now) if config.asleep else stats
        self.keep_busy()
        self._update_acting()
        return result

    def _finish(self, following: UpdateConfig, indices: ReplayIndices) -> GroupResults:
        if self._pool and self._begun and self._lesson:
            self._pool.note_acting()
            here = self._teach(self._pool.kept_here, self._lesson)
            # Read ahead, so that the processes never wait for the disk.
            self._lesson = self._read(self._pool_supply, following, indices)
            results, begun, self._begun = self._pool.finish(here), self._begun, None
            self.deaths = self.deaths + 1 if results is None else 0
            if results is None:
                self.close()
                self.parallel = self.deaths < DEATHS_ALLOWED
            elif begun == self._edges():
                return results
        return self._teach(ALL_GROUPS, self._read(self._supply, self._config, self._indices))

    def _teach(self, groups: Groups, lesson: LessonData) -> GroupResults:
        return self._trainer.teach(groups, self._learned, lesson)

    def _update_acting(self) -> None:
        self._acting.load(self.components, for_acting(self._learned))

    def _share_of(self, component: Component, settings: AgentSettings) -> float:
        """Of its updates, as the last lesson that is finished left it."""
        pacing = Pacing()
        pacing.restore(within(f"{component.name}/pacing", self._learned))
        return pacing.share(settings.components.pacing)

    def _read(self, supply: Replay, config: UpdateConfig, indices: ReplayIndices) -> LessonData:
        return supply.read(config, indices, self._columns)

    def _new_supply(self) -> Replay:
        return Replay(self.past, self.readings, self.components, self.device)

    def _edges(self) -> list[int]:
        return [min(edge, self._config.tick) for kept in self.past.kept() for edge in kept]

    def _replay_specs(self, stage: int) -> dict[str, ReplaySpec]:
        return {c.name: c.replay for c in self.components if c.replay and stage >= c.starts_at}

    def _owners(self) -> set[str]:
        return {"specialists", *by_name(self.components)}

    def _match_components(self) -> None:
        """A drive that is new starts afresh. One that is gone leaves the lesson that is set."""
        owners, settings = self._owners(), self._config.settings
        kept = {name: array for name, array in self._learned.items() if owner_of(name) in owners}
        self._learned = replaced(save_components(self.components.drives), kept)
        drives = tuple(name for name in settings.mind.drives if name in owners)
        settings = settings.model_copy(
            update={"mind": settings.mind.model_copy(update={"drives": drives})}
        )
        own = {name: starts for name, starts in self._indices.own.items() if name in owners}
        self._config, self._indices = (
            replace(self._config, settings=settings),
            replace(self._indices, own=own),
        )

    def state(self) -> Arrays:
        config = vars(self._config) | {"settings": as_bytes(self._config.settings)}
        return (
            under("learned", as_arrays(self._learned))
            | under("lesson", as_arrays(config))
            | under("indices", record_arrays(self._indices))
            | under("stats", record_arrays(self._stats))
            | {"failures": np.array(self.failures)}
        )

    def restore(self, state: Arrays) -> None:
        self.close()
        self.failures, self._supply = int(state["failures"]), self._new_supply()
        config = within("lesson", state)
        settings = LessonSettings.model_validate_json(config.pop("settings").tobytes())
        self._config = UpdateConfig(
            settings, **{name: each.item() for name, each in config.items()}
        )
        self._indices = record_from(self._indices, within("indices", state))
        self._stats = record_from(self._stats, within("stats", state))
        stored, present = within("learned", state), self.components.context.settings
        self._learned = self._trainer.upgraded(stored, present)
        self._match_components()
        self._update_acting()
        self.controller.take(within("specialists", self._learned))

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = self._begun = self._lesson = None


def as_bytes(settings: AgentSettings) -> Array:
    return np.frombuffer(settings.model_dump_json().encode(), np.uint8)
