"""Building a config from presets, files and `--set`, and changing one."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from uema.agent.common.vocabulary import BUILT_IN_BODY, STAGES
from uema.agent.scene_settings import defaults_at_birth
from uema.lifecycle.config import disk, mind_size, plugin_changes, plugin_settings, toy_paths
from uema.lifecycle.config.changes import Changes as Changes
from uema.lifecycle.config.changes import changed as changed
from uema.lifecycle.config.changes import changes_from_table as changes_from_table
from uema.lifecycle.config.changes import differences as differences
from uema.lifecycle.config.changes import flattened as flattened
from uema.lifecycle.config.development_settings import PRESETS
from uema.lifecycle.config.setting_files import read_table
from uema.lifecycle.config.setting_types import normalised, settings_of, validated
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError


def changes_from_words(assignments: Iterable[str]) -> Changes:
    """Read `KEY=VALUE` arguments. A later one wins."""
    changes: Changes = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {assignment!r}")
        changes |= changes_from_table({key: value})
    return changes


def changes_in_file(table: Mapping[str, Any], file: Path) -> Changes:
    """Settings that stand in a file. The paths there are relative to that file."""
    try:
        changes = toy_paths.relative_to(file.parent, changes_from_table(table), changes_from_table)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if changes.get("body.model", BUILT_IN_BODY).lower() != BUILT_IN_BODY:
        changes["body.model"] = str(file.parent / Path(changes["body.model"]).expanduser())
    return changes


def changes_from_file(file: Path) -> Changes:
    return changes_in_file(read_table(file), file)


def changes_given(file: Path | None, options: dict[str, Any], words: Iterable[str]) -> Changes:
    """Of a command line. `--set` overrides the options that are not None, and they the file."""
    given = {key: value for key, value in options.items() if value is not None}
    changes = changes_from_file(file) if file else {}
    return changes | changes_from_table(given) | changes_from_words(words)


def config_at_birth(changes: Changes) -> Config:
    preset = changes.get("preset", Config().preset)
    from_file = changes.get("body.model", BUILT_IN_BODY).lower() != BUILT_IN_BODY
    usual = defaults_at_birth(changes.get("scene.name"), from_file) | PRESETS[preset]
    config = _with_given(Config(), usual | changes, 0)
    mind_size.refuse_too_large(config)
    _check_schedule(config, 0)
    return config


def config_of_branch(config: Config, changes: Changes, tick: int) -> Config:
    new = _with_given(config, changes, tick)
    _refuse_fixed(config, new)
    mind_size.refuse_too_large(new, config)
    for change in new.schedule:
        if change.tick < tick and change not in config.schedule:
            raise InputError(f"schedule: tick {change.tick} is before the branch point, {tick}")
    if new.schedule == config.schedule:
        scheduled_configs(new, tick)
    else:
        _check_schedule(new, tick)
    return new


def _check_schedule(config: Config, since: int) -> None:
    for scheduled in scheduled_configs(config, since):
        try:
            mind_size.refuse_too_large(scheduled, config)
        except InputError as error:
            raise InputError(f"schedule: {error}") from None


def scheduled_configs(config: Config, since: int) -> list[Config]:
    """Each config that the schedule leads to from a tick on. Refuses what could not apply.

    They hold no schedule themselves, which would be read anew for each.
    """
    configs, schedule = [], sorted(config.schedule, key=lambda change: change.tick)
    config = config.model_copy(update={"schedule": ()})
    for change in schedule:
        if change.tick < since:
            continue
        with plugin_changes.in_schedule(change.tick):
            plugin_changes.refuse_unschedulable(change)
            before, config = config, changed(config, change.set)
            _refuse_fixed(before, config)
        configs.append(config)
    return configs


def stored_config(data: Mapping[str, Any]) -> Config:
    """A config as the catalogue holds it. Settings added since then take their defaults."""
    return validated(Config, {**data, "daemon": disk.stored_settings(dict(data))})


def refuse_unreachable(config: Config, goal: str, stage: str = STAGES[0], tick: int = 0) -> None:
    """Refuse to wait for a stage that can be neither earned nor forced from this tick on."""
    if STAGES.index(stage) < STAGES.index(goal) and not any(
        each.stages.earned or each.stages.force_every
        for each in (config, *scheduled_configs(config, tick))
    ):
        raise InputError(
            f"the stage {goal} can never come, since stages.earned is false and "
            "stages.force_every is unset"
        )


def daemon_settings(changes: Changes) -> Changes:
    return {key: value for key, value in changes.items() if key.startswith("daemon.")}


def as_word(value: Any) -> str:
    """A value as `--set` reads it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def contradictions(first: Config, now: Config, changes: Changes) -> tuple[Changes, list[str]]:
    """The differences from `now` that `first` does not have either, and which of them are fixed."""
    (as_first, unused), (as_now, still_unused) = (
        plugin_changes.applied(config, changes, math.inf) for config in (first, now)
    )
    plugin_changes.refuse_unused({n: c for n, c in unused.items() if n in still_unused}, now)
    from_first, from_now = differences(first, as_first), differences(now, as_now)
    # A default that a plug-in brings with it was not asked for.
    asked = {_field(key) for key in changes}
    clashes = {}
    for key, pair in (from_first | from_now).items():
        if name := plugin_settings.owner(key):
            # Where a config lacks the plug-in, its settings stand in the schedule or nowhere.
            is_later = name not in plugin_settings.tables(as_first) and "schedule" in from_first
            is_clash = (
                _field(key) in asked
                and (key in from_first or is_later or name in unused)
                and (key in from_now or name in still_unused)
            )
        else:
            is_clash = key in from_first and key in from_now
        if is_clash:
            clashes[key] = pair
    by_field = {_field(key): key for key in clashes}
    fixed = (by_field.get(_field(key)) for key in _fixed_changes(now, as_now))
    return clashes, [key for key in fixed if key]


def _field(key: str) -> str:
    return normalised(".".join(key.split(".")[:3]))


def _with_given(config: Config, changes: Changes, tick: int) -> Config:
    new, unused = plugin_changes.applied(config, changes, tick)
    plugin_changes.refuse_unused(unused, new)
    return new


def _fixed_changes(old: Config, new: Config) -> list[str]:
    built_in = (key for key in differences(old, new) if not plugin_settings.owner(key))
    fixed = [key for key in built_in if settings_of(Config).find(key).fixed]
    return fixed + plugin_settings.fixed_changes(old, new)


def _refuse_fixed(old: Config, new: Config) -> None:
    if fixed := _fixed_changes(old, new):
        advice = "; use --reseed for another random path" if fixed[0] == "seed" else ""
        when = (
            "once the plug-in is switched on" if plugin_settings.owner(fixed[0]) else "after birth"
        )
        raise InputError(f"{fixed[0]} cannot change {when}{advice}")
