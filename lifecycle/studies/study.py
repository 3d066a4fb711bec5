"""A cohort file: which lives to raise, for how long, and what to measure."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from uema.agent.common.vocabulary import STAGES, StageName
from uema.agent.settings import Settings, setting
from uema.lifecycle.config import configuration
from uema.lifecycle.config.configuration import Changes
from uema.lifecycle.config.setting_files import read_table
from uema.lifecycle.config.setting_types import settings_of, validated
from uema.lifecycle.errors import InputError, unknown
from uema.lifecycle.lives.names import checked_name

MAX_LIVES = 1000
_OWN_BASE = "{seed}"
_SOURCES = ("metric", "mean", "stage", "trial")


class Contrast(Settings):
    """A paired comparison of one figure between two arms."""

    figure: str = Field(description="The figure that a verdict is to be given on.")
    arm: str = Field(description="The arm in which it is claimed to be higher.")
    against: str = Field(description="The arm that this is compared with, seed by seed.")
    smallest: float = Field(gt=0, description="The smallest difference of interest.")


class StudyFile(Settings):
    """The keys of a cohort file."""

    name: str | None = setting(None, "Begins each life's name; the file's name if unset.")
    base: str | None = setting(
        None,
        "`NAME@TICK` or `NAME@STAGE` to branch from, which may hold `{seed}`; else births.",
    )
    config: str | None = setting(None, "A config file for all lives, relative to this file.")
    settings: dict[str, Any] = setting({}, "Settings for all lives, over those of `config`.")
    seeds: tuple[int, ...] = Field(description="Seeds of the births, or reseeds of the branches.")
    arms: dict[str, Any] = setting(
        {}, "Each arm's name, with the settings that make it differ, and any `ticks` of its own."
    )
    ticks: int = Field(ge=0, description="Ticks to live from birth or from the base, at most.")
    until: StageName | None = setting(None, "End each life on reaching this stage.")
    figures: tuple[str, ...] = setting(("*", "stage:*"), "What goes into the CSV.")
    contrast: Contrast | None = setting(None, "Two arms to give a verdict on.")


@dataclass(frozen=True)
class Member:
    """One life of a study."""

    name: str
    arm: str
    seed: int
    changes: Changes
    base: str | None
    ticks: int


@dataclass(frozen=True)
class Study:
    """A cohort file, expanded into one member for each arm and seed."""

    name: str
    members: tuple[Member, ...]
    until: StageName | None
    figures: tuple[str, ...]
    contrast: Contrast | None


def read_study(path: Path) -> Study:
    table = read_table(path)
    try:
        if not isinstance(table.get("seeds", []), list) and "," not in str(table["seeds"]):
            raise InputError("seeds must be a list, such as [0, 1, 2]")
        file = validated(StudyFile, settings_of(StudyFile).read(table))
        _check(file)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return study_of(file, path)


def study_of(file: StudyFile, path: Path) -> Study:
    """`path` names it, and is what its other paths are relative to."""
    shared = configuration.changes_from_file(path.parent / file.config) if file.config else {}
    shared |= configuration.changes_in_file(file.settings, path)
    name = file.name or path.stem
    seed_key = "reseed" if file.base else "seed"
    members = []
    for arm, settings in (file.arms or {"": {}}).items():
        if not isinstance(settings, dict | None):
            raise InputError(f"{path}: the arm {arm!r} must be a table of settings")
        settings = dict(settings or {})
        try:
            ticks = settings_of(StudyFile).find("ticks").read(settings.pop("ticks", file.ticks))
            validated(StudyFile, {"seeds": (), "ticks": ticks})
        except InputError as error:
            raise InputError(f"{path}: in the arm {arm!r}, {error}") from None
        own = configuration.changes_in_file(settings, path)
        is_paired = bool(file.base and _OWN_BASE in file.base)
        if seed_key in own and not is_paired:
            raise InputError(f"{path}: the arm {arm!r} sets {seed_key}, which `seeds` decides")
        for seed in file.seeds:
            life = checked_name("-".join(filter(None, (name, arm, str(seed)))))
            base = file.base and file.base.replace(_OWN_BASE, str(seed))
            changes: Changes = shared | own | ({} if is_paired else {seed_key: seed})
            if changes.get("yoke.life"):
                changes["yoke.life"] = changes["yoke.life"].replace(_OWN_BASE, str(seed))
            members.append(Member(life, arm, seed, changes, base, ticks))
    contrasted = [file.contrast.figure] if file.contrast else []
    figures = tuple(dict.fromkeys([*file.figures, *contrasted]))
    return Study(name, tuple(members), file.until, figures, file.contrast)


def _check(file: StudyFile) -> None:
    if not file.seeds or len(set(file.seeds)) < len(file.seeds):
        raise InputError("seeds must hold at least one seed, and none twice")
    if (count := len(file.seeds) * max(1, len(file.arms))) > MAX_LIVES:
        raise InputError(f"a study has at most {MAX_LIVES} lives, not {count}")
    if file.base and "@" not in file.base:
        raise InputError(f"base needs a moment, such as {file.base}@1000 or {file.base}@coherence")
    if contrast := file.contrast:
        if strange := {contrast.arm, contrast.against} - set(file.arms):
            raise unknown("arm", min(strange), file.arms)
        if contrast.arm == contrast.against or "*" in contrast.figure:
            raise InputError("a contrast takes one figure, and two different arms")
    if not file.figures:
        raise InputError("figures must name at least one figure")
    for figure in file.figures:
        source, colon, name = figure.partition(":")
        if colon and source not in _SOURCES:
            raise unknown("kind of figure", source, _SOURCES)
        if colon and source == "stage" and name not in (*STAGES, "*"):
            raise unknown("stage", name, STAGES)
