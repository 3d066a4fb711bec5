"""The settings of plug-ins, `components.NAME.KEY`.

A config holds them as plain tables. Only giving or changing one imports the plug-in, whose own
class then reads and checks it. So a life can be queried where its plug-ins are not installed.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from uema.agent import plugins
from uema.agent.plugins import Seam
from uema.agent.settings import ComponentSettings, Settings
from uema.lifecycle.config.setting_types import Setting, normalised, put, settings_of, validated
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError, unknown

GROUP = "components"
Table = dict[str, Any]

_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
#: Besides the groups of `components`: built-in parts, and prefixes of columns and metrics.
_RESERVED = (
    *("consolidation", "information", "milestones", "perception", "slow_features", "specialists"),
    *("dreams", "dynamics", "learning", "mode", "plugins", "precision", "readings", "self"),
    *("selfhood", "sense", "skills", "sleep", "slots", "specialist", "tokens", "truth"),
    plugins.CALLBACK,
)


def owner(key: str) -> str | None:
    """The plug-in's name in a dotted key, or None for a built-in setting."""
    group, name, *_ = [*map(normalised, key.split(".")), ""]
    return name if group == GROUP and name and name not in ComponentSettings.model_fields else None


def unread(key: str, value: Any) -> Table | None:
    """A plug-in's setting or table under dotted keys, as it was given. None for any other."""
    if not (name := owner(key)):
        return None
    if rest := key.split(".", 2)[2:]:
        return {f"{GROUP}.{name}.{rest[0].strip()}": value}
    if not isinstance(value, dict | None):
        raise InputError(f"{GROUP}.{name[:100]} is a group of settings; give {GROUP}.NAME.KEY")
    return {f"{GROUP}.{name}.{str(part).strip()}": item for part, item in (value or {}).items()}


def with_installed_names(changes: Table) -> Table:
    """Like other choices, the name of a component may be given in any letter case."""

    def name(seam: Seam, word: str) -> str:
        usual = normalised(word)
        if usual == word or word in (known := plugins.installed(seam).names):
            return word
        return usual if usual in known else word

    return changes | {
        seam.setting: name(seam, v) if isinstance(v, str) else [name(seam, word) for word in v]
        for seam in plugins.SEAMS
        if (v := changes.get(seam.setting))
    }


def switched_on(config: Config) -> list[tuple[Seam, str]]:
    """The plug-ins of a config, without the built-in components."""
    return [(seam, name) for seam, name in _named(config) if name not in seam.built_in]


def scheduled(config: Config, since: int, until: float = float("inf")) -> list[tuple[Seam, str]]:
    """The plug-ins that the schedule names from tick `since` up to, but not at, `until`."""
    changes = [change.set for change in config.schedule if since <= change.tick < until]
    named = (
        (seam, name)
        for seam in plugins.SWITCHABLE
        for change in changes
        for name in change.get(seam.setting, ())
    )
    return [(seam, name) for seam, name in dict.fromkeys(named) if name not in seam.built_in]


def tables(config: Config) -> dict[str, Table]:
    return dict(config.components.model_extra or {})


def with_tables(config: Config, new: Mapping[str, Table]) -> Config:
    """With these tables over its own, and with none for a plug-in that is switched off."""
    on, every = {name for _, name in switched_on(config)}, tables(config) | dict(new)
    kept = {name: every[name] for name in sorted(every) if name in on and every[name]}
    built_in = {name: getattr(config.components, name) for name in ComponentSettings.model_fields}
    return config.model_copy(update={GROUP: ComponentSettings.model_validate(built_in | kept)})


def without(config: Config, removed: Iterable[tuple[Seam, str]]) -> Config:
    """The config without these plug-ins, which must be switchable."""
    for seam, name in removed:
        group, field = seam.setting.split(".")
        names = tuple(each for each in getattr(getattr(config, group), field) if each != name)
        fewer = getattr(config, group).model_copy(update={field: names})
        config = with_tables(config.model_copy(update={group: fewer}), {})
    return config


def model_of(seam: Seam, name: str) -> type[BaseModel]:
    """Imports the plug-in."""
    try:
        model = getattr(plugins.imported(seam, name), "Settings", None) or Settings
    except ValueError as error:
        raise InputError(str(error)) from error
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise InputError(f"the Settings of the {seam.kind} {name!r} are not a pydantic model")
    return model


def group_of(seam: Seam, name: str) -> Setting:
    model = model_of(seam, name)
    try:
        return replace(settings_of(model), key=f"{GROUP}.{name}")
    except (TypeError, RuntimeError) as error:
        raise InputError(_unstorable(seam, name)) from error


def read(seam: Seam, name: str, changes: Table) -> Table:
    """The plug-in's share of the changes, each in the type of its setting."""
    group = group_of(seam, name)
    own = {key.split(".", 2)[2]: value for key, value in changes.items() if owner(key) == name}
    if own and not group.schema["properties"]:
        raise InputError(f"the {seam.kind} {name!r} has no settings")
    return group.changes(own)


def completed(seam: Seam, name: str, stored: Table, typed: Table) -> Table:
    """The plug-in's whole table, checked: its defaults, under what is stored, under the changes."""
    model, group = model_of(seam, name), group_of(seam, name)
    table = {
        field.alias or key: field.get_default(call_default_factory=True)
        for key, field in model.model_fields.items()
        if not field.is_required()
    }
    # History gives a setting that the plug-in did not have yet as unset.
    table |= {k: v for k, v in stored.items() if v is not None or _may_be_unset(group, k)}
    table = to_jsonable_python(table, by_alias=True)
    for key, value in typed.items():
        put(table, key.removeprefix(f"{group.key}."), to_jsonable_python(value), f"{group.key}.")
    table = validated(model, table, group.key).model_dump(mode="json", by_alias=True)
    try:
        json.dumps(table, allow_nan=False)
        model.model_validate(table)
    except ValueError as error:
        raise InputError(_unstorable(seam, name)) from error
    return table


def fixed_changes(old: Config, new: Config) -> list[str]:
    """Fixed settings that differ, of the plug-ins that both configs have."""
    found = []
    for seam, name in switched_on(new):
        before, after = (tables(config).get(name, {}) for config in (old, new))
        if (seam, name) in switched_on(old) and before != after:
            for leaf in group_of(seam, name).leaves():
                path = leaf.key.split(".")[2:]
                was, now = (_at(table, path) for table in (before, after))
                if leaf.fixed and was != now and (was is not None or leaf.optional):
                    found.append(leaf.key)
    return found


def name_problem(seam: Seam, name: str) -> str | None:
    """Why a package's component cannot have this name, which begins its settings and metrics."""
    if name not in seam.built_in and _is_exempt(seam, name):
        return None
    named = plugins.installed(seam).select(name=name)
    if not (foreign := [entry for entry in named if not plugins.is_built_in(entry)]):
        return None
    what = f"the {seam.kind} {name!r} of {plugins.package_of(foreign[0])} needs another name"
    if name in _RESERVED or name in ComponentSettings.model_fields:
        return f"{what}: a built-in part has this one"
    if not _NAME.fullmatch(name):
        return f"{what}: up to 40 lower-case letters, digits and _, beginning with a letter"
    return None


def refuse_bad_names(config: Config, before: Config) -> None:
    """Of the components that `config` is the first to name."""
    on, known = switched_on(config), _named(before)
    for seam, name in _named(config):
        if (seam, name) in known:
            continue
        if problem := name_problem(seam, name):
            raise InputError(problem)
        seams = [each for each, other in on if other == name and not _is_exempt(each, name)]
        if len(seams) > 1:
            raise InputError(
                f"{name!r} names both a {seams[0].kind} and a {seams[1].kind}, which would share "
                f"{GROUP}.{name}; one life cannot have both"
            )


def not_switched_on(key: str, config: Config) -> InputError:
    name = owner(key) or ""
    for seam in plugins.SEAMS:
        if name in plugins.installed(seam).names and name not in seam.built_in:
            return InputError(
                f"{key[:200]} is given, but the {seam.kind} {name!r} is not switched on; "
                f"name it in {seam.setting}"
            )
    known = [leaf.key for leaf in settings_of(Config).find(GROUP).leaves()]
    known += [f"{GROUP}.{on}.{each}" for on, table in tables(config).items() for each in table]
    return unknown("setting", key, known)


def seam_of(name: str, among: Iterable[tuple[Seam, str]]) -> Seam | None:
    """That of the plug-in which owns `components.NAME`. Senses come last."""
    return next((seam for seam, each in among if each == name), None)


def _named(config: Config) -> list[tuple[Seam, str]]:
    named: list[tuple[Seam, Any]] = [
        (seam, reduce(getattr, seam.setting.split("."), config)) for seam in plugins.SEAMS
    ]
    pairs = ((s, name) for s, v in named for name in ([v] if isinstance(v, str) else v))
    return list(dict.fromkeys(pairs))


def _is_exempt(seam: Seam, name: str) -> bool:
    """A sense's column has a prefix, so a sense without settings may have any name."""
    return not model_of(seam, name).model_fields and seam == plugins.SENSE


def _may_be_unset(group: Setting, key: str) -> bool:
    setting = group.child(key)
    return setting is not None and (setting.optional or "type" not in setting.schema)


def _at(table: Any, path: list[str]) -> Any:
    return reduce(lambda group, part: (group or {}).get(part), path, table)


def _unstorable(seam: Seam, name: str) -> str:
    return f"the Settings of the {seam.kind} {name!r} hold a value that cannot be stored as JSON"
