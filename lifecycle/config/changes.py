"""Changes of settings: reading them, applying them, and finding them. Imports no plug-in."""

import json
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from uema.lifecycle.config import plugin_settings, toy_paths
from uema.lifecycle.config.setting_files import refuse_oversized
from uema.lifecycle.config.setting_types import put, settings_of, validated
from uema.lifecycle.config.settings import Config

#: Dotted keys and their values. A built-in setting's is in its type, and a plug-in's as given.
Changes = dict[str, Any]


def changes_from_table(table: Mapping[str, Any]) -> Changes:
    """Keys may be nested, dotted or both."""
    refuse_oversized(dict(table), "the settings")
    changes = settings_of(Config).changes(table, plugin_settings.unread)
    return plugin_settings.with_installed_names(changes)


def changed(config: Config, changes: Changes) -> Config:
    """A plug-in's values are taken unchecked, so they must come from a schedule or from history."""
    data = config.model_dump(mode="json")
    for key, value in changes.items():
        # A copy: a later key may reach into this value.
        put(data, key, json.loads(json.dumps(value, default=str)))
    for entry in data["schedule"]:
        if "set" in entry:
            entry["set"] = toy_paths.as_references(changes_from_table(entry["set"]))
    return plugin_settings.with_tables(validated(Config, data), {})


def flattened(config: Config) -> Iterator[tuple[str, Any]]:
    data = config.model_dump(mode="json")
    for leaf in settings_of(Config).leaves():
        yield leaf.key, reduce(lambda group, name: group[name], leaf.key.split("."), data)
    for name, table in plugin_settings.tables(config).items():
        for key, value in table.items():
            yield f"{plugin_settings.GROUP}.{name}.{key}", value


def differences(old: Config, new: Config) -> dict[str, dict[str, Any]]:
    """What differs, by dotted key, apart from the `daemon` group, which is no part of a life.

    A setting of a plug-in that only one of the two has is None in the other.
    """
    before, after = dict(flattened(old)), dict(flattened(new))
    return {
        key: {"from": before.get(key), "to": after.get(key)}
        for key in before | after
        if before.get(key, ...) != after.get(key, ...) and not key.startswith("daemon.")
    }
