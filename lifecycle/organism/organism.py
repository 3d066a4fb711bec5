"""A body, its world and its mind, joined: sense, think, act, learn."""

from typing import Any

import numpy as np

from uema.agent.body.setting_up import new_world
from uema.agent.body.world import World
from uema.agent.body_model.model import Wiring
from uema.agent.common.devices import Device
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.saved_state import Part, restore_parts, save_parts
from uema.agent.common.vocabulary import STAGES
from uema.agent.knowledge import Stage
from uema.agent.learning.lesson import UpdateConfig
from uema.agent.lesions import in_force
from uema.agent.mind import Mind
from uema.agent.settings import REPORTED, LesionSettings
from uema.agent.world_model.dreaming import DreamContent
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Arrays, Criterion, Dream, Event, Moment, Past, Progress
from uema.lifecycle.organism import upgrades
from uema.lifecycle.organism.columns import RowBuilder
from uema.lifecycle.organism.development import STALLED_AFTER, Development
from uema.lifecycle.organism.milestones import Milestones
from uema.lifecycle.organism.sleep import SleepCycle
from uema.lifecycle.organism.yoke import Yoke
from uema.lifecycle.training.learner_process import fix_arithmetic
from uema.lifecycle.training.scheduler import TrainingScheduler
from uema.specialists.trainer import SpecialistUpdateConfig

#: Faults in a row after which the life pauses.
FAULTS_ALLOWED = 3
#: Faults of physics this close together count as being in a row.
_FAULT_GAP = 20
_AVERAGED = (
    *("wellness", "reward", "extent", "activity"),
    *("gate", "surprise", "valence", "coherence", "lambda"),
)


class Organism:
    def __init__(
        self, config: Config, past: Past, model: bytes | None = None, parallel: bool = False
    ) -> None:
        fix_arithmetic()
        self.config, self.past, self.model = config, past, model
        self.tick = 0
        self.world = self.new_world(config)
        plan, streams = self.world.plan, RandomStreams(config.seed, config.reseed)
        senses = list(self.world.sense()[0].by_column())
        self.scheduler = TrainingScheduler(plan, config.mind, streams, past, senses, parallel)
        self.controller = self.scheduler.controller
        self.controller.enabled = config.specialists.enabled
        self.mind = Mind(self.scheduler.knowledge, self.controller, config.mind, config, streams)
        self.development, self.sleep_cycle = Development(plan.eyes > 0), SleepCycle()
        self.milestones, self.yoke = Milestones(self.world), Yoke(config.yoke)
        from uema.agent.action import columns as a
        from uema.agent.body_model import columns as b
        from uema.agent.coherence import columns as c
        from uema.agent.goals import columns as g
        from uema.agent.slots import columns as s
        from uema.agent.world_model import columns as w

        known = self.scheduler.knowledge
        declared = {
            k: v
            for m in (a, b, c, g, s, w)
            for n, t in vars(m).items()
            if n.isupper() and isinstance(t, dict)
            for k, v in t.items()
        }
        axes: dict[str, Any] = {
            "efference_feature": known.efference.width, "slot": len(known.since), "seat": 8,
            "feature": known.features, "slow_feature": 2, "sense": known.body.senses,
            "skin_and_motors": ("skin", "motors"), "event": len(known.body.memory.sense_of),
            "token_feature": config.mind.token_width, "specialist_figure": REPORTED,
        }  # fmt: skip
        self.rows = RowBuilder(self.world, model is None, declared, axes)
        self.columns = self.rows.columns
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

    def anatomy(self) -> dict[str, Any]:
        senses, motors = self.scheduler.knowledge.body.senses, self.world.plan.motors
        return {"senses": list(senses), "motors": list(motors)} | self.world.findings()

    def new_world(self, config: Config) -> World:
        world = new_world(config.body, config.scene, self.model)
        world.check(config.lesions)
        world.modulate(config)
        return world

    def step(self) -> Moment:
        tick, stage, lesions = self.tick, self.development.stage, self._lesions
        events, metrics, halt = self._learn()
        if self._format < upgrades.FORMAT:
            events.insert(0, Event(tick, "upgrade", upgrades.summary(self._format)))
            self._format = upgrades.FORMAT
        if lesions != self.world.lesions:
            self.world.impair(lesions)
        readings, truth = self.world.sense(eyes_open=not self.asleep)
        yoke, was_yoked = self.yoke, self.yoke.holds
        readings = yoke.felt(readings)
        thought = self.mind.think(readings, tick, stage, self.asleep, lesions, yoke.command())
        clock = {"tick": tick, "stage": stage, "asleep": self.asleep}
        row = self.rows.row(self.world, readings, truth, thought.view | clock)
        events += self.milestones.observe(row)
        if not yoke.act(self.world, thought.motor, self.asleep):
            halt = self._stumble(events) or halt
        dreams = [self._remember(thought.dream)] if thought.dream else []

        self.tick += 1
        events += self.sleep_cycle.advance(
            row, self.config.sleep, self._lesions.sleep, yoke.asleep()
        )
        if was_yoked and not yoke.holds:
            events.append(Event(self.tick, "unyoked", {"life": self.config.yoke.life}))
        events += self.development.advance(self.tick, self._criteria(), self.config.stages)
        if stage < Stage.DYNAMICS and not self.scheduler.knowledge.labels.is_self.any():
            self._slots_since = self.tick
        return Moment(row, events, metrics, dreams, halt)

    def _learn(self) -> tuple[list[Event], dict[str, float], str | None]:
        """At every handover: take up the last lesson's weights and marks, and set the next."""
        tick, scheduler, settings = self.tick, self.scheduler, self.config.mind
        events: list[Event] = []
        metrics: dict[str, float] = {}
        halt = None
        if tick and tick % settings.lesson_ticks == 0:
            had_self, deaths = self._seen_self(), scheduler.deaths
            metrics, sleep = self._averages(), self.config.sleep
            outcome = scheduler.hand_over(
                self._terms(metrics["activity"]),
                self._charter,
                self._slots_since,
                sleep.awake_ticks + sleep.asleep_ticks,
            )
            if scheduler.deaths > deaths:
                events.append(self._learner_died())
            if (own := self._seen_self())["slots"] != had_self["slots"]:
                events.append(Event(tick, "self", own))
            if outcome and outcome.state is None:
                remedy = "dropped the lesson's weights, and quartered the next one's learning rate"
                events.append(Event(tick, "fault", {"cause": "non-finite loss", "remedy": remedy}))
                if scheduler.failures % FAULTS_ALLOWED == 0:
                    halt = f"learning gave non-finite numbers {FAULTS_ALLOWED} times in a row"
            elif outcome:
                self.development.record(outcome.marks)
                metrics |= {name: a / b for name, (a, b) in outcome.marks.items() if b > 0}
                if outcome.renewed:
                    used = int(scheduler.knowledge.attention.active.sum())
                    events.append(
                        Event(tick, "slots", {"renewed": outcome.renewed, "in_use": used})
                    )
                events += [Event(tick, "specialist", change) for change in outcome.changes]
        scheduler.keep_busy()
        return events, metrics, halt

    def _learner_died(self) -> Event:
        then = "started another" if self.scheduler.parallel else "will do so until the next start"
        remedy = f"worked the lesson in the daemon itself, and {then}"
        return Event(self.tick, "fault", {"cause": "the learner process died", "remedy": remedy})

    def _seen_self(self) -> dict[str, list[float]]:
        """The slots of the eye that are labelled self, and their information in nats."""
        labels = self.scheduler.knowledge.labels
        own = (labels.is_self[1:].nonzero()[:, 0] + 1).tolist()
        return {"slots": own, "nats": [round(float(labels.information[s]), 3) for s in own]}

    def _terms(self, activity: float) -> UpdateConfig:
        config, settings = self.config, self.config.mind
        pace = 1 + config.activity_learning * activity
        return UpdateConfig(
            self.tick, int(self.development.stage), config.seed, config.reseed,
            settings.updates, settings.batch, settings.learning_rate * pace,
            self._lesions.precision, settings.token_updates, settings.token_batch,
            Wiring.of(config, self._lesions), config.body_schema_updates == "on", self.asleep,
            self._lesions.coherence,
        )  # fmt: skip

    def _charter(self) -> SpecialistUpdateConfig:
        silenced = self.controller.silenced(self._lesions)
        return SpecialistUpdateConfig(
            **self.config.specialists.model_dump(exclude={"risen", "overtaken", "useless", "pace"}),
            silenced=silenced,
        )

    def _averages(self) -> dict[str, float]:
        since = self.tick - self.config.mind.lesson_ticks
        rows = self.past.read((*_AVERAGED, "mode"), since, self.tick)
        started = {name: column[np.isfinite(column)] for name, column in rows.items()}
        modes = started.pop("mode")
        for number, name in enumerate(("hesitance", "curiosity", "avoidance"), start=1):
            started[f"mode.{name}"] = modes == number
        reports = self.past.read(
            ("settled", "specialist_share", "specialist_state"), since, self.tick
        )
        for id, specialist in self.controller.roster.items() if self.controller.enabled else ():
            awake, seat = reports["settled"], specialist.status.seat
            unease = reports["specialist_state"][awake, seat, REPORTED.index("unease")]
            started[f"specialist.{id}.share"] = reports["specialist_share"][awake, seat]
            started[f"specialist.{id}.wellness"] = 1 - unease
        means = {name: values.mean(dtype=float) for name, values in started.items() if len(values)}
        return {name: float(mean) for name, mean in means.items()} | {
            "sleep.pressure": self.sleep_cycle.pressure(self.config.sleep)
        }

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
        criteria = self.development.criteria()
        if self.development.stage == Stage.IMAGINATION and self._next_sleep_change() is not None:
            dreams = self.sleep_cycle.dreams_ever
            criteria.append(Criterion("dreams", dreams, "at least 1", dreams >= 1))
        return criteria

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
        )

    def tie(self, rows: Arrays) -> None:
        self.yoke.tie(rows, self.world)

    def use_device(self, name: str) -> None:
        if (device := Device.named(name)) != self.scheduler.device:
            self.scheduler.use(device)

    def reconfigure(self, config: Config) -> None:
        self.world.check(config.lesions)
        if config.scene != self.config.scene:
            world = self.new_world(config)
            world.move_in_from(self.world)
            self.world = world
            self.milestones.watch(world)
        self.config, self.controller.enabled = config, config.specialists.enabled
        self.yoke.settings = config.yoke
        self.world.modulate(config)
        self.mind.configure(config.mind, config, RandomStreams(config.seed, config.reseed))

    @property
    def _parts(self) -> dict[str, Part]:
        return {
            "world": self.world,
            # Before the mind, which takes up the goals of the specialists that this brings.
            "schooling": self.scheduler,
            "mind": self.mind,
            "development": self.development,
            "rhythm": self.sleep_cycle,
            "milestones": self.milestones,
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
        state = upgrades.upgraded(state)
        restore_parts(self._parts, state)
        self._format = int(state["organism/upgraded_from"])
        self.tick, self._slots_since = (
            int(state["organism/tick"]),
            int(state["organism/slots_since"]),
        )
        self._stumbles = state["organism/stumbles"].copy()

    def close(self) -> None:
        self.scheduler.close()
