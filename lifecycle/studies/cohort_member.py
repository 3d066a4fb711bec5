"""One life of a study: living it, and reading off its figures."""

import statistics
from dataclasses import dataclass, field, replace

from uema.agent.common.vocabulary import STAGES
from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.daemon import loop
from uema.lifecycle.daemon.wall_clock import signals_raising_flags
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import (
    birth,
    branching,
    exactness,
    loader,
    plugin_history,
    toy_copies,
    yoking,
)
from uema.lifecycle.lives.names import find_life, lineage_at, stage_ticks
from uema.lifecycle.lives.restore import stored_model
from uema.lifecycle.reports import scoring
from uema.lifecycle.reports.scoring import Figures, matches
from uema.lifecycle.studies.study import Member, Study
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.recording import Recording

#: Unless the study says otherwise. Its many lives are seldom branched, and would fill a disk.
FEWER_CHECKPOINTS = {"daemon.checkpoint_every": 36_000, "daemon.checkpoint_every_later": 36_000}


@dataclass(frozen=True)
class Result:
    """How one life of a study ended, and its figures."""

    #: `done`; `stalled` at the cap, short of the stage; or `unfinished`.
    outcome: str
    tick: int | None = None
    figures: Figures = field(default_factory=dict)
    #: Every figure that could have been asked for.
    available: tuple[str, ...] = ()
    problem: str | None = None
    #: The versions of uema-agent under which it was lived.
    versions: frozenset[str] = frozenset()
    #: Each plug-in that was not always, in this life, what is installed now.
    changed_plugins: frozenset[str] = frozenset()


@dataclass(frozen=True)
class MemberPlan:
    """One life of a study: its config, its base, and the work that is left of it."""

    home: Home
    study: Study
    member: Member
    base: Lineage | None

    @classmethod
    def of_all(cls, home: Home, study: Study) -> list["MemberPlan"]:
        bases = dict.fromkeys(member.base for member in study.members if member.base)
        found: dict[str | None, Lineage] = {base: lineage_at(home, base) for base in bases}
        members = _in_their_first_scene(home, study.members)
        return [cls(home, study, member, found.get(member.base)) for member in members]

    @property
    def first_tick(self) -> int:
        return self.base.tick if self.base else 0

    @property
    def last_tick(self) -> int:
        return self.first_tick + self.member.ticks

    def dry_run(self) -> None:
        """Refuse settings that only the organism can judge, such as a limb that it lacks."""
        _, path = birth.split_off_model(self.member.changes)
        model = stored_model(self.base) if self.base else loader.freeze(path) if path else None
        if self.base:
            toy_copies.hold(self.base)
        try:
            if self.study.until:
                stage = [*stage_ticks(self.base)][-1] if self.base else STAGES[0]
                configuration.refuse_unreachable(
                    self.config(), self.study.until, stage, self.first_tick
                )
            loader.create(self.config(), Recording({}), model).close()
            birth.dry_run_schedule(self.config(), self.first_tick, model)
            if "yoke.life" in self.member.changes and not find_life(self.home, self.member.name):
                yoking.rows_to_follow(self.home, self.config(), self.first_tick, model)
        except InputError as error:
            raise InputError(f"{self.member.name}: {error}") from None

    def finished_result(self) -> Result | None:
        """The result, if it takes no more living and no more assessing."""
        end = self._end()
        if end is None:
            return None
        assessed = scoring.last_assessment(end, self._assessed) if self._assessed else {}
        return None if assessed is None else self._result(end, assessed)

    def finish(self) -> Result:
        """Do whatever is left of this life, in this process."""
        name, changes = self.member.name, FEWER_CHECKPOINTS | self.member.changes
        if self.base and not find_life(self.home, name):
            branching.branch(self.base, name, changes)
        life = birth.ensure_life(self.home, name, changes)
        if (end := self._end()) is None:
            settings = configuration.daemon_settings(changes)
            run = loop.Run(self.last_tick, self.study.until, settings=settings, unattended=True)
            with signals_raising_flags() as flags:
                life, reason = loop.live(self.home, life, run, flags)
            if (end := self._end()) is None:
                return Result("unfinished", life.tick, problem=reason)
        return self._result(
            end, scoring.assess(end, None, self._assessed) if self._assessed else {}
        )

    def config(self) -> Config:
        changes, _ = birth.split_off_model(self.member.changes)
        if self.base is None:
            return configuration.config_at_birth(changes)
        return branching.config_of(self.base, changes)

    def _end(self) -> Lineage | None:
        """The life up to where the study ends it, even if it has since lived on."""
        life = find_life(self.home, self.member.name)
        if life is None:
            return None
        lineage = Lineage.of(self.home, life)
        reached = stage_ticks(lineage).get(self.study.until or "", self.last_tick)
        end = max(self.first_tick, min(reached, self.last_tick))
        return lineage.at(end) if end <= life.tick else None

    @property
    def _assessed(self) -> list[str]:
        return [
            figure
            for figure in self.study.figures
            if ":" not in figure or figure.startswith("trial:")
        ]

    def _result(self, end: Lineage, assessed: Figures) -> Result:
        reached = stage_ticks(end)
        available: Figures = dict(assessed)
        available |= {f"metric:{name}": value for name, value in end.latest_metrics().items()}
        for name in end.life.metrics:
            lived = [v for _, v in end.metric(name, self.first_tick + 1) if v is not None]
            available[f"mean:{name}"] = statistics.fmean(lived) if lived else None
        available |= {f"stage:{stage}": reached.get(stage) for stage in STAGES[1:]}
        figures = {
            name: value
            for pattern in self.study.figures
            for name, value in available.items()
            if matches(name, pattern)
        }
        stalled = self.study.until is not None and self.study.until not in reached
        environments = [then for _, then in exactness.environments(end)]
        versions = frozenset(then["uema-agent"] for then in environments)
        today = plugin_history.present_environment(end)
        changed = frozenset(
            f"the {name} as {pair['from']}, and it is now {pair['to']}"
            for then in environments
            for name, pair in exactness.differences(then, today).items()
            if name in today
        )
        outcome = "stalled" if stalled else "done"
        return Result(outcome, end.tick, figures, tuple(available), None, versions, changed)


def _in_their_first_scene(home: Home, members: tuple[Member, ...]) -> list[Member]:
    """A study that names no scene, and has a life from release 0.1.0, goes on in that release's
    default scene. Otherwise its table would mix two worlds."""
    unnamed = [m for m in members if not m.base and "scene.name" not in m.changes]
    lives = filter(None, (find_life(home, member.name) for member in unnamed))
    if not any("age_months" not in life.first_config["body"] for life in lives):
        return list(members)
    return [
        replace(m, changes=m.changes | {"scene.name": "nursery"}) if m in unnamed else m
        for m in members
    ]
