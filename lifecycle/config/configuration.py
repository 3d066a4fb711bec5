"""Building a config from presets, files and `--set`, and changing one."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from uema.agent.common.vocabulary import STAGES
from uema.lifecycle.config import disk, mind_size
from uema.lifecycle.config.development_settings import PRESETS
from uema.lifecycle.config.setting_files import read_table, refuse_oversized
from uema.lifecycle.config.setting_types import Setting, settings_of, validated
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError

#: Dotted keys and their values, each already in its setting's type.
Changes = dict[str, Any]

BUILT_IN_BODY = "mimo"


def changes_from_table(table: Mapping[str, Any], within: Setting | None = None) -> Changes:
    """Keys may be nested, dotted or both."""
    changes: Changes = {}
    if within is None:
        refuse_oversized(dict(table), "the settings")
    for key, value in table.items():
        setting = (within or settings_of(Config)).find(str(key))
        if setting.is_group and not setting.optional and isinstance(value, dict | None):
            found = changes_from_table(value or {}, setting)
        elif setting.is_group and not setting.optional:
            example = next(setting.leaves()).key
            raise InputError(f"{setting.key} is a group of settings, such as {example}")
        else:
            found = {setting.key: setting.read(value)}
        if twice := found.keys() & changes.keys():
            raise InputError(f"{min(twice)} is given twice")
        changes |= found
    return changes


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
    """Settings that stand in a file. A body's path there is relative to that file."""
    try:
        changes = changes_from_table(table)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if changes.get("body.model", BUILT_IN_BODY).lower() != BUILT_IN_BODY:
        changes["body.model"] = str(file.parent / Path(changes["body.model"]).expanduser())
    return changes


def changes_from_file(file: Path) -> Changes:
    return changes_in_file(read_table(file), file)


def config_at_birth(changes: Changes) -> Config:
    preset = changes.get("preset", Config().preset)
    config = changed(Config(), PRESETS[preset] | changes)
    mind_size.refuse_too_large(config)
    _check_schedule(config, 0)
    return config


def config_of_branch(config: Config, changes: Changes, tick: int) -> Config:
    new = changed(config, changes)
    _refuse_fixed(differences(config, new))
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


def changed(config: Config, changes: Changes) -> Config:
    data = config.model_dump(mode="json")
    for key, value in changes.items():
        # A copy: a later key may reach into this value.
        _put(data, key, json.loads(json.dumps(value, default=str)))
    for entry in data["schedule"]:
        if "set" in entry:
            entry["set"] = changes_from_table(entry["set"])
    return validated(Config, data)


def scheduled_configs(config: Config, since: int) -> list[Config]:
    """Each config that the schedule leads to from a tick on. Refuses what could not apply.

    They hold no schedule themselves, which would be read anew for each.
    """
    configs, schedule = [], sorted(config.schedule, key=lambda change: change.tick)
    config = config.model_copy(update={"schedule": ()})
    for change in schedule:
        if change.tick < since:
            continue
        try:
            if never := [
                key for key in change.set if key.startswith(("schedule", "daemon.", "yoke."))
            ]:
                raise InputError(f"{never[0]} cannot be scheduled")
            before, config = config, changed(config, change.set)
            _refuse_fixed(differences(before, config))
        except InputError as error:
            raise InputError(f"schedule, at tick {change.tick}: {error}") from None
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


def flattened(config: Config) -> Iterator[tuple[str, Any]]:
    data = config.model_dump(mode="json")
    for leaf in settings_of(Config).leaves():
        yield leaf.key, reduce(lambda group, name: group[name], leaf.key.split("."), data)


def differences(old: Config, new: Config) -> dict[str, dict[str, Any]]:
    """What differs, by dotted key, apart from the `daemon` group, which is no part of a life."""
    return {
        key: {"from": before, "to": after}
        for (key, before), (_, after) in zip(flattened(old), flattened(new), strict=True)
        if before != after and not key.startswith("daemon.")
    }


def daemon_settings(changes: Changes) -> Changes:
    return {key: value for key, value in changes.items() if key.startswith("daemon.")}


def as_word(value: Any) -> str:
    """A value as `--set` reads it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_fixed(key: str) -> bool:
    return settings_of(Config).find(key).fixed


def _refuse_fixed(keys: Iterable[str]) -> None:
    if fixed := [key for key in keys if is_fixed(key)]:
        advice = "; use --reseed for another random path" if fixed[0] == "seed" else ""
        raise InputError(f"{fixed[0]} cannot change after birth{advice}")


def _put(data: Any, key: str, value: Any) -> None:
    *groups, last = (int(part) if part.isdecimal() else part for part in key.split("."))
    try:
        reduce(lambda group, name: group[name], groups, data)[last] = value
    except (IndexError, TypeError):
        raise InputError(f"{key}: there is no such item yet; set the whole list") from None
