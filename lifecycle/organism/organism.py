"""A body, its world and its mind, joined: sense, think, act, learn."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from uema.agent.body.carer import Care
from uema.agent.body.findings import findings
from uema.agent.body.setting_up import new_world
from uema.agent.body.world import World
from uema.agent.common.devices import Device
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.saved_state import Part, restore_parts, save_parts
from uema.agent.common.stages import Stage
from uema.agent.common.vocabulary import STAGES
from uema.agent.components import Components
from uema.agent.learning.lesson_data import UpdateConfig
from uema.agent.lesions import in_force
from uema.agent.mind import Circumstances, Mind
from uema.agent.settings import LesionSettings
from uema.agent.world_model.dreaming import DreamContent
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Arrays, Criterion, Dream, Event, Moment, Past, Progress
from uema.lifecycle.organism import upgrades
from uema.lifecycle.organism.averages import averages
from uema.lifecycle.organism.callback import COLUMNS, RecordedCallback, repeating
from uema.lifecycle.organism.columns import RowBuilder
from uema.lifecycle.organism.development import STALLED_AFTER, Development
from uema.lifecycle.organism.probes import Probes
from uema.lifecycle.organism.sleep import SleepCycle
from uema.lifecycle.organism.yoke import Yoke
from uema.lifecycle.resources import default_workers
from uema.lifecycle.training.learner_process import fix_arithmetic
from uema.lifecycle.training.scheduler import TrainingScheduler
from uema.specialists.controller import SpecialistController
from uema.specialists.settings import LessonSettings

#: Faults in a row after which the life pauses.
FAULTS_ALLOWED = 3
#: Faults of physics this close together count as being in a row.
_FAULT_GAP = 20
#: The kinds of event that give the body's age.
_DATED = ("stage", "sleep", "wake", "milestone")

Declared = TypeVar("Declared")


class Organism:
    """One tick is: consult the carers, hand over a lesson if one is due, sense, think, record, act,
    and let sleep and the stage move on. It is a pure function of its config and its `past`."""

    def __init__(
        self, config: Config, past: Past, model: bytes | None = None, parallel: bool = False
    ) -> None:
        fix_arithmetic()
        self.config, self.past, self.model, self.tick = config, past, model, 0
        self.world = self.new_world(config)
        plan, readings = self.world.plan, list(self.world.sense()[0].by_column())
        self.components = Components(plan, config)
        self.controller = SpecialistController(plan, config.mind.token_width)
        self.mind = Mind(self.components, self.controller, config)
        self.probes = Probes(self.components, self.world)
        self.scheduler = TrainingScheduler(
            self.components, self.controller, past, readings, parallel
        )
        self.development, self.sleep_cycle = Development(plan.eyes > 0), SleepCycle()
        self.yoke = Yoke(config.yoke)
        self._callback: RecordedCallback | None = None
        self._lay_out()
        #: The tick of the last fault of physics, and how many there have been in a row.
        self._stumbles = np.array([-_FAULT_GAP, 0])
        #: The tick from which recorded slots know the self, and so are fit to learn from.
        self._slots_since = 0
        #: The oldest format that the state has been upgraded from, until history has noted it.
        self._format = upgrades.FORMAT

    @property
    def stage(self) -> str:
        return STAGES[self.development.stage]

    @property
    def asleep(self) -> bool:
        return self.sleep_cycle.asleep

    @property
    def _lesions(self) -> LesionSettings:
        return in_force(self.config.lesions, self.tick)

    @property
    def _age_months(self) -> float | None:
        return None if math.isnan(months := self.world.age_months) else round(float(months), 3)

    def anatomy(self) -> dict[str, Any]:
        senses, motors = self.components.body_model.network.senses, self.world.plan.motors
        return {"senses": list(senses), "motors": list(motors)} | findings(self.world)

    def new_world(self, config: Config) -> World:
        world = new_world(config.body, config.scene, self.model, config.components, config.seed)
        world.check(config.lesions)
        world.modulate(config)
        return world

    def fresh_world(self, config: Config) -> World:
        """The body at its present age, at rest, among its present toys in a layout that is new."""
        world = self.new_world(config)
        world.begin(self.world.age_months, self.tick, RandomStreams(config.seed, reseed=1))
        return world

    def step(self) -> Moment:
        self.world.carers.consult(self.world, self.asleep, self._callback)
        tick, stage, lesions = self.tick, self.development.stage, self._lesions
        is_due = tick > 0 and tick % self.config.mind.lesson_ticks == 0
        events, metrics, halt = self._learn() if is_due else ([], {}, None)
        self.scheduler.keep_busy()
        if self._format < upgrades.FORMAT:
            events.insert(0, Event(tick, "upgrade", upgrades.summary(self._format)))
            self._format = upgrades.FORMAT
        if lesions != self.world.lesions:
            self.world.impair(lesions)
        readings, truth = self.world.sense(eyes_open=not self.asleep)
        yoke, was_yoked = self.yoke, self.yoke.holds
        readings = yoke.felt(readings)
        thought = self.mind.think(
            readings, Circumstances(tick, stage, self.asleep, lesions), yoke.command()
        )
        clock = {"tick": tick, "stage": stage, "asleep": self.asleep}
        row = self.rows.row(self.world, readings, truth, thought.view | clock)
        events += self.probes.observe(row, self.rows, self.mind.streams)
        if self._callback:
            row |= self._callback.row
        if not yoke.act(self.world, thought.motor, self.asleep):
            halt = self._stumble(events) or halt
        events += [Event(tick, "carer", details) for details in self.world.carers.events]
        dreams = [self._remember(thought.dream)] if thought.dream else []

        self.tick += 1
        events += self.sleep_cycle.advance(
            row, self.config.sleep, self._lesions.sleep, yoke.asleep()
        )
        if was_yoked and not yoke.holds:
            events.append(Event(self.tick, "unyoked", {"life": self.config.yoke.life}))
        events += self.development.advance(self.tick, self._criteria(), self.config.stages)
        if not stage.runs("prediction") and not self.components.labels.is_self.any():
            self._slots_since = self.tick
        return Moment(row, list(map(self._dated, events)), metrics, dreams, halt)

    def _dated(self, event: Event) -> Event:
        if event.kind not in _DATED:
            return event
        return replace(event, details=event.details | {"age_months": self._age_months})

    def _learn(self) -> tuple[list[Event], dict[str, float], str | None]:
        """At a handover: take up the last lesson's weights and metrics, and set the next."""
        tick, scheduler, sleep = self.tick, self.scheduler, self.config.sleep
        events: list[Event] = []
        had_self, deaths, halt = self._seen_self(), scheduler.deaths, None
        metrics = averages(self.past, tick - self.config.mind.lesson_ticks, tick, self.controller)
        metrics |= {"sleep.pressure": self.sleep_cycle.pressure(sleep)} | self.probes.means()
        config, day = (
            self._update_config(metrics["activity"]),
            sleep.awake_ticks + sleep.asleep_ticks,
        )
        result = scheduler.hand_over(config, self._slots_since, day)
        if scheduler.deaths > deaths:
            events.append(self._learner_died())
        if (own := self._seen_self())["slots"] != had_self["slots"]:
            events.append(Event(tick, "self", own))
        if result and result.state is None:
            remedy = "dropped the lesson's weights, and quartered the next one's learning rate"
            events.append(Event(tick, "fault", {"cause": "non-finite loss", "remedy": remedy}))
            if scheduler.failures % FAULTS_ALLOWED == 0:
                halt = f"learning gave non-finite numbers {FAULTS_ALLOWED} times in a row"
        elif result:
            self.development.record(result.metrics)
            metrics |= {name: a / b for name, (a, b) in result.metrics.items() if b > 0}
            events += [Event(tick, kind, details) for kind, details in result.events]
        return events, metrics, halt

    def _learner_died(self) -> Event:
        then = "started another" if self.scheduler.parallel else "will do so until the next start"
        remedy = f"worked the lesson in the daemon itself, and {then}"
        return Event(self.tick, "fault", {"cause": "the learner process died", "remedy": remedy})

    def _seen_self(self) -> dict[str, list[float]]:
        """The slots of the eye that are labelled self, and their information in nats."""
        labels = self.components.labels
        own = (labels.is_self[1:].nonzero()[:, 0] + 1).tolist()
        return {"slots": own, "nats": [round(float(labels.information[s]), 3) for s in own]}

    def _update_config(self, activity: float) -> UpdateConfig:
        config = self.config
        rate = config.mind.learning_rate * (1 + config.activity_learning * activity)
        settings = LessonSettings.of(config, lesions=self._lesions)
        return UpdateConfig(settings, self.tick, int(self.development.stage), self.asleep, rate)

    def _stumble(self, events: list[Event]) -> str | None:
        last, count = self._stumbles
        count = count + 1 if self.tick - last < _FAULT_GAP else 1
        self._stumbles = np.array([self.tick, count])
        self.mind.lose_track()
        remedy = "went back to the last pose, stilled it, and set the targets to rest"
        events.append(Event(self.tick, "fault", {"cause": "unstable physics", "remedy": remedy}))
        if count % FAULTS_ALLOWED:
            return None
        return f"the physics was unstable {FAULTS_ALLOWED} times in a row"

    def _remember(self, content: DreamContent) -> Dream:
        self.sleep_cycle.note_dream()
        details = {"twitch": content.limb, "nearest_ticks": content.nearest_ticks}
        return Dream(self.tick, {"seed": content.seed, "slots": content.slots}, details)

    def _criteria(self) -> list[Criterion]:
        sleeps = self._next_sleep_change() is not None
        return self.development.criteria(self.sleep_cycle.dreams_ever if sleeps else None)

    def _next_sleep_change(self) -> int | None:
        return self.sleep_cycle.next_change(self.config.sleep, self._lesions.sleep)

    def progress(self) -> Progress:
        stage = self.development.stage
        last = stage == Stage.COHERENCE
        return Progress(
            self._criteria(),
            stalled=not last and self.tick - self.development.since > STALLED_AFTER,
            next_stage=None if last else STAGES[stage + 1],
            next_sleep_change=self._next_sleep_change(),
            age_months=self._age_months,
        )

    def tie(self, rows: Arrays) -> None:
        self.yoke.tie(rows, self.world)

    def call_back(self, callback: Callable[[Care], object] | None) -> None:
        self._callback = None if callback is None else RecordedCallback(callback)
        self.columns = self.rows.columns | (COLUMNS if self._callback else {})

    def repeat(self, rows: Arrays) -> None:
        self.call_back(repeating(rows, self.tick))

    def use_device(self, name: str) -> None:
        if (device := Device.named(name)) != self.scheduler.device:
            self.scheduler.use(device)
            self.mind.configure(self.config)

    def reconfigure(self, config: Config) -> None:
        self.world.check(config.lesions)
        self.world.configure(config.body, config.components)
        if _staging(config) != _staging(self.config):
            world = self.new_world(config)
            world.move_in_from(self.world)
            self.world = world
        self.components.configure(config)
        self.config, self.yoke.settings = config, config.yoke
        self.world.modulate(config)
        self.mind.configure(config)
        self.probes.configure(self.world)
        self._lay_out()

    def _lay_out(self) -> None:
        """Make the recording and the lessons fit the present components."""
        declared = _merged("column", [*self.mind.columns(), *self.probes.columns()])
        axes = _merged("axis", [*self.mind.axes(), *(probe.axes() for probe in self.probes.each)])
        self.rows = RowBuilder(self.world, self.model is None, declared, axes)
        self.columns = self.rows.columns | (COLUMNS if self._callback else {})
        self.controller.configure(LessonSettings.of(self.config), self.config.uses_graphs)
        self.scheduler.spread_over(self.config.daemon.workers or default_workers())
        self.scheduler.configure([n for n, each in self.columns.items() if each.export == "always"])

    @property
    def _parts(self) -> dict[str, Part]:
        return {
            "world": self.world,
            # Before the mind, which takes up the goals of the specialists that this brings.
            "training": self.scheduler,
            "mind": self.mind,
            "development": self.development,
            "sleep": self.sleep_cycle,
            "probes": self.probes,
            "yoke": self.yoke,
        }

    def state(self) -> Arrays:
        return save_parts(self._parts) | {
            "organism/tick": np.array(self.tick),
            "organism/format": np.array(upgrades.FORMAT),
            "organism/upgraded_from": np.array(self._format),
            "organism/stumbles": self._stumbles.copy(),
            "organism/slots_since": np.array(self._slots_since),
        }

    def restore(self, state: Arrays) -> None:
        state = upgrades.upgraded(state, self.config)
        restore_parts(self._parts, state)
        self._format = int(state["organism/upgraded_from"])
        self.tick, self._slots_since = (
            int(state["organism/tick"]),
            int(state["organism/slots_since"]),
        )
        self._stumbles = state["organism/stumbles"].copy()

    def close(self) -> None:
        self.scheduler.close()


def _staging(config: Config) -> object:
    """All that says which toys and carers a world has."""
    return config.scene, config.components.routine.enabled


def _merged(kind: str, tables: Sequence[Mapping[str, Declared]]) -> dict[str, Declared]:
    """Components may share an axis, if they agree on it, and never a column."""
    merged: dict[str, Declared] = {}
    for name, declared in (item for table in tables for item in table.items()):
        if name in merged and (kind == "column" or merged[name] != declared):
            raise ValueError(f"two components declare the {kind} {name!r}; give yours another name")
        merged[name] = declared
    return merged
