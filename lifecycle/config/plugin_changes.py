"""Applying what a user gives to a config and its schedule, with each plug-in's settings checked."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from uema.lifecycle.config import plugin_settings as settings
from uema.lifecycle.config.changes import Changes, changed
from uema.lifecycle.config.settings import Change, Config
from uema.lifecycle.errors import InputError

#: By plug-in, the settings that were given for it while it is switched off.
Unused = dict[str, Changes]


def applied(config: Config, changes: Changes, since: float) -> tuple[Config, Unused]:
    """The changed config. A plug-in that it, or its schedule from `since` on, switches on gets all
    its defaults written out, so that new defaults of its package never change the life.

    Settings of a plug-in that only the schedule switches on go into that entry of the schedule.
    """
    new, _, unused = _step(config, changes)
    entries = dict(enumerate(new.schedule))
    coming = new.model_copy(update={"schedule": ()})
    for index, entry in sorted(entries.items(), key=lambda pair: pair[1].tick):
        with in_schedule(entry.tick):
            if entry.tick < since:
                given = _as_stored(entry, config, unused)
            else:
                refuse_unschedulable(entry)
                early = _taken(unused, entry)
                given = entry.set | early if entry in config.schedule else early | entry.set
                coming, given, stray = _step(coming, given)
                refuse_unused(stray, coming)
        entries[index] = Change(tick=entry.tick, set=given)
    return new.model_copy(update={"schedule": tuple(entries.values())}), unused


def refuse_unused(unused: Unused, config: Config) -> None:
    if keys := [key for changes in unused.values() for key in changes]:
        raise settings.not_switched_on(keys[0], config)


def refuse_unschedulable(entry: Change) -> None:
    if never := [key for key in entry.set if key.startswith(("schedule", "daemon.", "yoke."))]:
        raise InputError(f"{never[0]} cannot be scheduled")


@contextmanager
def in_schedule(tick: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"schedule, at tick {tick}: {error}") from None


def _step(config: Config, changes: Changes) -> tuple[Config, Changes, Unused]:
    """The new config, and the changes that lead to it without any plug-in being imported."""
    typed, by_plugin = _split(changes)
    new = changed(config, typed)
    settings.refuse_bad_names(new, config)
    for seam, name in settings.switched_on(new):
        is_new = (seam, name) not in settings.switched_on(config)
        if is_new or name in by_plugin:
            own = settings.read(seam, name, by_plugin.pop(name, {}))
            stored = {} if is_new else settings.tables(config).get(name, {})
            if table := settings.completed(seam, name, stored, own):
                new = settings.with_tables(new, {name: table})
                whole = {f"{settings.GROUP}.{name}.{key}": value for key, value in table.items()}
                # The class may have converted a value, such as the text of a number.
                typed |= whole if is_new else {k: whole.get(k, v) for k, v in own.items()}
    return new, typed, by_plugin


def _as_stored(entry: Change, config: Config, unused: Unused) -> Changes:
    """An entry of the past, given again: what it leaves out is as the life has stored it."""
    early = _taken(unused, entry)
    if entry in config.schedule and not early:
        return entry.set
    built_in, by_plugin = _split(early | entry.set)
    twins = (e.set for e in config.schedule if e.tick == entry.tick)
    given = next((dict(twin) for twin in twins if _split(twin)[0] == built_in), built_in)
    known = [*settings.switched_on(config), *settings.scheduled(config, 0)]
    for name, own in by_plugin.items():
        if seam := settings.seam_of(name, known):
            own = settings.read(seam, name, own)
            stored = {k.split(".", 2)[2]: v for k, v in _split(given)[1].get(name, {}).items()}
            if stored.keys() == settings.group_of(seam, name).schema["properties"].keys():
                table = settings.completed(seam, name, stored, own)
                own = {f"{settings.GROUP}.{name}.{key}": value for key, value in table.items()}
        given |= own
    return given


def _taken(unused: Unused, entry: Change) -> Changes:
    """Removes and returns the settings of the plug-ins that the entry switches on."""
    named = settings.scheduled(Config(schedule=(entry,)), 0)
    return {key: value for _, name in named for key, value in unused.pop(name, {}).items()}


def _split(changes: Changes) -> tuple[Changes, Unused]:
    by_owner: dict[str, Changes] = defaultdict(dict)
    for key, value in changes.items():
        by_owner[settings.owner(key) or ""][key] = value
    return by_owner.pop("", {}), dict(by_owner)
