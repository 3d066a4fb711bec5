"""The contract test for plug-ins. It needs no test runner. docs/plugins.md lists its rules."""

import json
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

from uema.agent import plugins
from uema.agent.common.vocabulary import BUILT_IN_BODY
from uema.agent.plugins import DYNAMICS, GOAL_SPACE, PROBE, SENSE, SLOT_ENCODER, Seam
from uema.agent.probe import Probe
from uema.api.call_checks import RULES, BrokenRule, checking_calls, differing
from uema.api.short_life import ShortLife
from uema.lifecycle.assessment.assess import assess
from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import loader

__all__ = ["RULES", "BrokenRule", "check_plugin"]

#: The last stage begins at tick 64. The sleep holds a dream, and the setting of a lesson.
_SETTINGS = {
    "preset": "tiny",
    "stages.earned": False,
    "stages.force_every": 16,
    "sleep.awake_ticks": 104,
    "sleep.asleep_ticks": 26,
    **{f"components.{space}.ticks": 6 for space in GOAL_SPACE.always},
}
#: Lessons of the life, and those before its checkpoint, which is a few ticks into the next.
_LESSONS, _LESSONS_BEFORE, _TICKS_INTO = 5, 3, 4
#: A figure that each seam must give, besides any of the plug-in's own.
_FIGURES = {
    SLOT_ENCODER: "slots.mean_iou",
    DYNAMICS: "dynamics.vs_copy",
    SENSE: "tokens.vs_copy.sense_{name}",
}


def check_plugin(
    *names: str, settings: Mapping[str, Any] | None = None, rules: Collection[str] = tuple(RULES)
) -> None:
    """Live a short `tiny` life with these installed plug-ins, and check the `rules` on it.

    `settings` are as for `start_life`. Raises `BrokenRule`, an AssertionError, that names the rule
    and says how to mend it; or InputError for a wrong name or setting. `lives`, `values`,
    `evaluate` and `acting` are always checked.
    """
    if not names:
        raise InputError("check_plugin needs the name of a plug-in")
    for rule in sorted(set(rules) - RULES.keys()):
        raise InputError(f"unknown rule {rule!r}; choose from {', '.join(RULES)}")
    contract = _Contract({name: _seam_of(name) for name in names}, settings or {})
    with contract.rule("lives"):
        contract.lives()
    for rule, check in contract.further_rules().items():
        if rule in rules:
            with contract.rule(rule):
                check()


def _seam_of(name: str) -> Seam:
    found = [seam for seam in plugins.SEAMS if plugins.entries(seam, name)]
    if not found:
        known = sorted(each for seam in plugins.SEAMS for each in plugins.installed(seam).names)
        raise InputError(f"no plug-in {name!r} is installed; choose from {', '.join(known)}")
    return found[0]


class _Contract:
    """One life from birth, and the rules, most of which compare it with a copy."""

    def __init__(self, seams: dict[str, Seam], settings: Mapping[str, Any]) -> None:
        self.seams, self.who = seams, " or ".join(map(repr, seams))
        self.given = configuration.changes_from_table(settings)
        changes = configuration.changes_from_table(_SETTINGS) | self.given
        for name, seam in seams.items():
            if seam.default:
                if changes.setdefault(seam.setting, name) != name:
                    raise InputError(f"a life has one {seam.kind}, so check {name!r} by itself")
            elif name not in (*seam.always, *(others := changes.get(seam.setting, ()))):
                changes[seam.setting] = [*others, name]
        self.config = configuration.config_at_birth(changes)
        body = self.config.body.model
        self.model = None if body == BUILT_IN_BODY else loader.freeze(Path(body))
        self.lesson = self.config.mind.lesson_ticks
        self.end = _LESSONS * self.lesson + 2

    def further_rules(self) -> dict[str, Callable[[], None]]:
        """The quick ones first. `assess` uses the life up."""
        return {
            "learns": self.learns, "columns": self.columns, "restore": self.restore,
            "observes": self.observes, "switching": self.switching, "eyeless": self.eyeless,
            "process": self.process, "assess": self.assess,
        }  # fmt: skip

    @contextmanager
    def rule(self, rule: str) -> Iterator[None]:
        """Whatever is raised meanwhile breaks this rule."""
        try:
            yield
        except BrokenRule:
            raise
        except Exception as error:
            raise BrokenRule(rule, self.who, f"{type(error).__name__}: {error}") from error

    def lives(self) -> None:
        life = self.life = ShortLife(self.config, self.model)
        self.birth, own = life.organism.state(), life.components(self.seams)
        self.first_weights = {each.name: [p.clone() for p in each.parameters()] for each in own}
        acting = [each for each in own if not isinstance(each, Probe)]
        with ExitStack() as stack:
            for each in acting:
                stack.enter_context(checking_calls(each))
            for tick in range(self.end):
                if tick == _LESSONS_BEFORE * self.lesson + _TICKS_INTO:
                    self.checkpoint = life.checkpoint()
                before = [(each, each.state()) for each in acting if tick % self.lesson]
                life.live_until(tick + 1)
                for each, state in before:
                    for name in differing(state, each.state()):
                        raise BrokenRule("acting", repr(each.name), f"tick {tick} changed {name}")
        self._check_records()

    def _check_records(self) -> None:
        life = self.life
        for event in life.events:
            with self.rule("values"):
                json.dumps(event.details, allow_nan=False)
        spaces = life.organism.columns["goal"].meanings
        for name, seam in self.seams.items():
            if seam == GOAL_SPACE and spaces.index(name) not in life.column("goal"):
                _warn(f"no goal of {name!r} came up in {self.end} ticks, so none was checked")
        if not life.organism.sleep_cycle.dreams_ever:
            _warn(f"the life had no dream in {self.end} ticks, so dreaming was not checked")

    def learns(self) -> None:
        for each in self.life.components(self.seams):
            first = self.first_weights[each.name]
            if first and all(map(torch.equal, first, each.parameters())):
                what = f"none of its parameters changed in {_LESSONS} lessons"
                raise BrokenRule("learns", repr(each.name), what)

    def columns(self) -> None:
        for each in self.life.components(self.seams):
            for name in each.columns().keys() & self.life.organism.columns.keys():
                if not np.isfinite(self.life.column(name)).any():
                    what = f"its column {name!r} had no finite value on any tick"
                    raise BrokenRule("columns", repr(each.name), what)

    def restore(self, rule: str = "restore") -> None:
        with closing(ShortLife(self.config, self.model, parallel=rule == "process")) as copy:
            for name in differing(self.birth, copy.organism.state()):
                raise BrokenRule(rule, self.who, f"two lives of one seed begin with another {name}")
            copy.restore(self.checkpoint)
            self._follow(copy, rule, f"restored at tick {copy.organism.tick}")
            if any(
                event.details.get("cause") == "the learner process died" for event in copy.events
            ):
                raise BrokenRule(rule, self.who, "the learner process died")
            for name in differing(self.life.organism.state(), copy.organism.state()):
                raise BrokenRule(rule, self.who, f"a restored life ends with another {name}")

    def process(self) -> None:
        self.restore("process")

    def observes(self) -> None:
        if not (probes := [name for name, seam in self.seams.items() if seam == PROBE]):
            return
        with ExitStack() as stack:
            # A built-in probe cannot be taken away.
            for each in self.life.components(set(probes) & set(PROBE.always)):
                stack.enter_context(mock.patch.object(type(each), "observe", Probe.observe))
            copy = ShortLife(self._without(PROBE), self.model)
            copy.restore(self.checkpoint)
            self._follow(copy, "observes", "without the probe")

    def switching(self) -> None:
        if (without := self._without(*plugins.SWITCHABLE)) == self.config:
            return
        copy = ShortLife(self.config, self.model)
        copy.restore(self.checkpoint)
        for config in (without, self.config):
            copy.reconfigure(config)
            copy.live_until(copy.organism.tick + self.lesson)
        # Until a lesson that was set with it has been worked.
        copy.live_until((copy.organism.tick // self.lesson + 1) * self.lesson + 1)
        for event in copy.events:
            if event.details.get("cause") == "non-finite loss":
                raise BrokenRule("switching", self.who, "a lesson gave numbers that are not finite")

    def eyeless(self) -> None:
        config = configuration.changed(self.config, {"body.eyes": ["none"]})
        try:
            life = ShortLife(config, self.model)
        except ValueError as error:
            if "eye" not in str(error).lower():
                raise
            if len(self.seams) > 1:
                # One that needs eyes does not excuse the others.
                for name, seam in self.seams.items():
                    others = tuple(f"components.{n}." for n in self.seams if n != name)
                    own = {k: v for k, v in self.given.items() if not k.startswith(others)}
                    _Contract({name: seam}, own).eyeless()
        else:
            life.live_until(_LESSONS_BEFORE * self.lesson + _TICKS_INTO)

    def assess(self) -> None:
        needed = [_FIGURES[s].format(name=n) for n, s in self.seams.items() if s in _FIGURES]
        figures = assess(self.life.organism, [*needed, "plugins.*"])
        for name in needed:
            if figures.get(name) is None:
                raise BrokenRule("assess", self.who, f"the figure {name} could not be taken")

    def _without(self, *seams: Seam) -> Config:
        kept = {
            seam.setting: [
                name
                for name in plugins.chosen(seam, getattr(self.config, seam.setting.split(".")[0]))
                if name not in (*self.seams, *seam.always)
            ]
            for seam in seams
        }
        return configuration.changed(self.config, kept)

    def _follow(self, copy: ShortLife, rule: str, which: str) -> None:
        """The copy must record what the life did, in all the columns that it has."""
        for tick in range(copy.organism.tick, self.end):
            copy.live_until(tick + 1)
            row = copy.rows[tick]
            if names := differing(row, {name: self.life.rows[tick][name] for name in row}):
                what = f"a life {which} differs at tick {tick}, in {', '.join(names[:4])}"
                raise BrokenRule(rule, self.who, what)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
