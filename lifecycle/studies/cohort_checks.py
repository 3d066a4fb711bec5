"""A study's lives are found by name, so each is checked against what the study describes."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import birth, loader
from uema.lifecycle.lives.names import find_life, lineage_at
from uema.lifecycle.lives.restore import recording_of, stored_model
from uema.lifecycle.studies.cohort_member import MemberPlan
from uema.storage import checkpoints
from uema.storage.errors import MissingEpisodesError
from uema.storage.lineage import Lineage

#: The columns of the other life that a yoked one keeps in its checkpoints, under `yoke/`.
_FOLLOWED = ("motor", "asleep", "truth_toys")


class StudyChecker:
    """Each body file is read once, so all lives are held to it as it was when the study began."""

    def __init__(self) -> None:
        self._frozen: dict[Path, bytes] = {}
        #: By body file, and by the name of a stored model, which is its hash.
        self._is_same: dict[tuple[Path, str], bool] = {}
        #: By body file: a life in it, for each version of the rules that it is read by.
        self._readings: dict[Path, dict[int, str]] = defaultdict(dict)

    def check(self, plan: MemberPlan) -> None:
        """Also refuses bad settings."""
        wanted, (_, path) = plan.config(), birth.split_off_model(plan.member.changes)
        if path and path not in self._frozen:
            self._frozen[path] = loader.freeze(path)
        if path and plan.base and not self._has_body(plan.base, path):
            raise InputError(
                f"{path} is not the model that {plan.base.life.name!r} was born with, and a branch "
                "keeps the body of its base"
            )
        if not (life := find_life(plan.home, plan.member.name)):
            if path and not plan.base:
                self._note_reading(path, self._frozen[path], plan.member.name)
            return
        lineage, first = Lineage.of(plan.home, life), configuration.stored_config(life.first_config)
        # A setting that a plug-in has gained since the life began is no other setting.
        had = dict(configuration.flattened(first))
        differing = [key for key in configuration.differences(first, wanted) if key in had]
        if differing:
            clash = f"another {differing[0]} than the study gives it"
        elif not _has_base(lineage, plan):
            clash = "another base than the study gives it"
        elif path and not self._has_body(lineage, path):
            clash = f"another body than {path} now describes"
        elif not _follows_yoke(lineage, plan):
            clash = f"a yoke to another recording than {wanted.yoke.life!r} now has"
        else:
            return
        raise InputError(
            f"the life {life.name!r} exists with {clash}; delete it, give the study another name, "
            "or use another --home"
        )

    def _has_body(self, lineage: Lineage, path: Path) -> bool:
        if not (models := lineage.files("model")):
            return False
        if (key := (path, models[0].name)) not in self._is_same:
            stored = stored_model(lineage)
            self._is_same[key] = loader.is_same_body(self._frozen[path], stored)
            if stored and self._is_same[key]:
                self._note_reading(path, stored, lineage.life.name)
        return self._is_same[key]

    def _note_reading(self, path: Path, model: bytes, name: str) -> None:
        """A stored life keeps the reading of the release that it was born in."""
        readings = self._readings[path]
        readings.setdefault(loader.body_rules(model), name)
        if len(readings) > 1:
            older, newer = readings[min(readings)], readings[max(readings)]
            raise InputError(
                f"{older!r} was born in an earlier release, which read {path} differently, so "
                f"{newer!r} would have another body; give the study another name"
            )


def _has_base(lineage: Lineage, plan: MemberPlan) -> bool:
    life = lineage.life
    if plan.base:
        return (life.parent_id, life.branch_tick) == (plan.base.life.id, plan.base.tick)
    # A branch that was packed and unpacked has no parent, but its history remembers one.
    return not lineage.events(["branch"])


def _follows_yoke(lineage: Lineage, plan: MemberPlan) -> bool:
    """Whether, for the study's ticks, its copy of the other's rows is what that life has now."""
    moment = plan.member.changes.get("yoke.life")
    if not moment or not find_life(plan.home, moment.partition("@")[0]):
        return True
    other, start = lineage_at(plan.home, moment), plan.first_tick
    *_, first = lineage.at(start).files("checkpoint")
    state, _ = checkpoints.load(plan.home.path_of(first))
    copy = {name: state[key] for name in _FOLLOWED if (key := f"yoke/{name}") in state}
    stop = min(plan.last_tick, other.tick)
    if stop < start or copy.keys() - other.life.layout.keys():
        return False
    try:
        rows = recording_of(other).read(list(copy), start, stop)
    except MissingEpisodesError:
        return other.life.born_at < lineage.life.born_at
    ticks = plan.member.ticks
    return all(np.array_equal(copy[name][:ticks], rows[name], equal_nan=True) for name in copy)
