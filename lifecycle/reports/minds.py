"""The tree of a life's minds, as its history tells it. Imports neither torch nor mujoco."""

from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import unknown
from uema.lifecycle.lives.branching import config_at
from uema.storage.lineage import Lineage
from uema.storage.records import EventRecord, Json

CURVES = ("error", "parent_error", "confidence", "share", "wellness")
#: A specialist's present figures are their means over this many ticks.
_LATELY_TICKS = 5000
_STATES = {"born": "learning", "woke": "learning", "mastered": "mastered", "retired": "retired"}


def minds(lineage: Lineage) -> list[Json]:
    """The root, and every specialist that was ever born, oldest first."""
    found = tree(lineage.events(["birth", "specialist"]), config_at(lineage), lineage.tick)
    since = lineage.tick - _LATELY_TICKS
    for mind in found[1:]:
        for name in CURVES:
            points = lineage.metric(f"specialist.{mind['id']}.{name}", since)
            values = [value for _, value in points if value is not None]
            mind[name] = sum(values) / len(values) if values else None
    return found


def tree(events: list[EventRecord], config: Config, tick: int) -> list[Json]:
    """The minds and their states on a tick, from the `birth` and `specialist` events up to it."""
    birth, *changes = events
    root = {"id": 0, "parent": None, "born_tick": 0, "state": "learning", "part": "whole body"}
    found = {0: root | birth.details["anatomy"] | {"evidence": {}}}
    for event in changes:
        details = dict(event.details)
        id, change = details["id"], details.pop("change")
        if change == "born":
            found[id] = {"id": id, "born_tick": event.tick} | details
        found[id]["state"] = _STATES[change]
        for mind in found.values() if change == "retired" else ():
            if mind["parent"] == id and mind["state"] != "retired":
                mind["parent"] = found[id]["parent"]
    lesions = config.lesions
    is_lesioned = lesions.since <= tick < (lesions.until or tick + 1)
    silence = {word.lstrip("0") for word in lesions.silence} if is_lesioned else set()
    for id, mind in list(found.items())[1:]:
        if mind["state"] != "retired":
            if {str(id), mind["part"]} & silence or found[mind["parent"]]["state"] == "silenced":
                mind["state"] = "silenced"
            mind["state"] = mind["state"] if config.specialists.enabled else "disabled"
    return list(found.values())


def mind_in_full(lineage: Lineage, id: int) -> Json:
    """With its changes, and each of its curves as [tick, value] pairs."""
    by_id = {mind["id"]: mind for mind in minds(lineage)}
    if id not in by_id:
        raise unknown("specialist", str(id), map(str, by_id))
    changes = [
        {"tick": event.tick} | {key: event.details[key] for key in ("change", "evidence")}
        for event in lineage.events(["specialist"])
        if event.details["id"] == id
    ]
    curves = {name: lineage.metric(f"specialist.{id}.{name}") for name in CURVES}
    return by_id[id] | {"changes": changes, "curves": curves}
