"""A life's plug-ins: what its history records of them, and how that differs from what is installed.

A `plugin` event has a `change` and the `plugin`'s record. Nothing here imports one.
"""

from collections.abc import Iterable

from uema.agent import plugins
from uema.agent.plugins import Seam
from uema.lifecycle.lives import plugin_packages
from uema.lifecycle.lives.plugin_packages import release, title
from uema.storage.lineage import Lineage
from uema.storage.records import Json

EVENT = "plugin"
Key = tuple[Seam, str]
Records = dict[Key, Json]


def _key_of(record: Json) -> Key:
    return next(seam for seam in plugins.SEAMS if seam.kind == record["kind"]), record["name"]


def recorded(lineage: Lineage, with_removed: bool = False) -> Records:
    """The plug-ins at the lineage's tick. Release 0.1.0 recorded no package for a sense."""
    senses = lineage.life.config.get("body", {}).get("senses", ())
    found = {(plugins.SENSE, s): plugin_packages.unknown_record(plugins.SENSE, s) for s in senses}
    for event in lineage.events([EVENT]):
        if not (with_removed and event.details["change"] == "removed"):
            enter(found, event.details)
    return found


def enter(records: Records, details: Json) -> None:
    """Bring the records up to date with one event."""
    records[key := _key_of(details["plugin"])] = details["plugin"]
    if details["change"] == "removed":
        del records[key]


def events(before: Records, after: Records) -> list[Json]:
    """The details of the events that lead from the one to the other."""
    found = [{"change": "removed", "plugin": was} for k, was in before.items() if k not in after]
    for key, now in after.items():
        if (was := before.get(key)) is None:
            found.append({"change": "added", "plugin": now})
        elif was != now and was["package"] is None:
            found.append({"change": "noted", "plugin": now})
        elif was != now:
            found.append({"change": "changed", "plugin": now, "was": was})
    return found


def states(lineage: Lineage) -> list[Json]:
    """Each record, with its `state` (`ok`, `changed` or `missing`) and what is `installed`."""
    found = []
    for key, was in recorded(lineage).items():
        now = plugin_packages.record(*key)
        is_same = now == was or was["package"] is None
        state = "missing" if now is None else "ok" if is_same else "changed"
        found.append(was | {"state": state, "installed": now})
    return found


def as_environment(records: Iterable[Json]) -> dict[str, str]:
    """The records as further keys of an environment."""
    return {f"{r['kind']} {r['name']}": release(r) for r in records if r["package"]}


def present_environment(lineage: Lineage) -> dict[str, str]:
    """What is installed today of every plug-in that the life has had."""
    return {
        f"{seam.kind} {name}": release(plugin_packages.record(seam, name))
        for seam, name in recorded(lineage, with_removed=True)
    }


def missing(lineage: Lineage, *seams: Seam) -> str | None:
    """Which of the life's plug-ins of these kinds are not installed, in words, if any."""
    return missing_among(lineage, [key for key in recorded(lineage) if key[0] in seams])


def missing_among(lineage: Lineage, keys: list[Key]) -> str | None:
    gone = [title(last_record(lineage, key)) for key in keys if not plugins.entries(*key)]
    return f"{' and '.join(gone)} {'are' if gone[1:] else 'is'} not installed" if gone else None


def last_record(lineage: Lineage, key: Key) -> Json:
    return recorded(lineage, with_removed=True).get(key) or plugin_packages.unknown_record(*key)
