"""A life's state and history in words."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from uema.agent.common.vocabulary import TICK_SECONDS
from uema.cli.printing import age, brief, size, table
from uema.lifecycle.lives.plugin_packages import title

Json = dict[str, Any]

_SILENT_SECONDS = 30
_LONGEST_LISTED = 8


def speed(ticks_per_second: float | None) -> str:
    if not ticks_per_second:
        return "not measured yet"
    return f"{ticks_per_second:.0f} ticks/s, {ticks_per_second * TICK_SECONDS:.1f}x real time"


def lived(tick: int) -> str:
    return f"{tick} ({age(tick)} lived)"


def months(entry: Json) -> str | None:
    """The age of the body, if it has one."""
    return None if entry.get("age_months") is None else f"{entry['age_months']:.1f} months"


def development(status: Json) -> list[tuple[str, str]]:
    """The body's age, the stage, its criteria and what comes next, as labelled lines."""
    stalled = ", stalled" if status["stalled"] else ""
    lines = [("age", words)] if (words := months(status)) else []
    lines += [("stage", f"{status['stage']}, {'asleep' if status['asleep'] else 'awake'}{stalled}")]
    for criterion in status["criteria"]:
        verdict = "met" if criterion["met"] else "not met"
        value = "not measured yet" if criterion["value"] is None else brief(criterion["value"])
        lines.append(
            ("criterion", f"{criterion['name']} {value}, needs {criterion['needs']}: {verdict}")
        )
    coming = [f"{status['next_stage']}, once the criteria are met"] if status["next_stage"] else []
    if (change := status["next_sleep_change"]) is not None:
        coming.append(f"{'waking' if status['asleep'] else 'sleep'} at tick {change}")
    return [*lines, ("next", "; ".join(coming) or "life goes on")]


def status_lines(status: Json) -> list[str]:
    state = status["state"] + (f" in process {status['pid']}" if status["pid"] else "")
    if status["reason"]:
        state += f": {status['reason']}"
    if status["state"] == "crashed":
        state += "; `start` goes on from the last commit"
    if status["lost_ticks"]:
        state += f", and lives the {status['lost_ticks']} ticks seen after it again"
    if (status["heartbeat_age_seconds"] or 0) > _SILENT_SECONDS:
        state += f" (silent for {status['heartbeat_age_seconds']:.0f} s)"
    lines = [("life", status["name"]), ("state", state)]
    if status["parent"]:
        lines.append(("branch of", f"{status['parent']}@{status['branch_tick']}"))
    tick = f"{lived(status['tick'])}, committed {status['committed_tick']}"
    lines += [("tick", tick), *development(status), ("speed", speed(status["ticks_per_second"]))]
    lines += [("plug-in", plugin_words(plugin)) for plugin in status["plugins"]]
    return table([*lines, ("disk", _disk(status["disk"])), ("digest", status["digest"])])


def plugin_words(plugin: Json) -> str:
    """A plug-in's record, and how it differs from what is installed if that is known."""
    if plugin.get("state") == "missing":
        return f"{title(plugin)} is not installed"
    if plugin.get("state") == "changed":
        return _changed_plugin(plugin, plugin["installed"])
    return title(plugin)


def _changed_plugin(was: Json, now: Json) -> str:
    if title(was) == title(now):
        return f"{title(was)} has changed: its source was edited"
    return f"{title(was)} has changed: it is now {now['package']} {now['version']}"


def _disk(disk: Json) -> str:
    words = f"{size(disk['bytes'])} used, {size(disk['free_bytes'])} free"
    if disk["bytes_per_simulated_hour"]:
        words += f"; at {size(disk['bytes_per_simulated_hour'])} a simulated hour, room for "
        words += f"{disk['simulated_hours_left']:,.0f} more"
    if (hours := disk["wall_hours_left"]) is not None:
        lasts = f"{hours / 24:,.0f} days" if hours > 72 else f"{hours:g} hours"
        words += f" ({lasts} at this speed)"
    return words


def family_tree(lives: list[Json]) -> list[str]:
    def rows(parent_id: str | None, indent: str) -> Iterator[tuple[Any, ...]]:
        children = [life for life in lives if life["parent_id"] == parent_id]
        for life in children:
            twig, below = ("└─ ", "   ") if life is children[-1] else ("├─ ", "│  ")
            if parent_id is None:
                twig = below = ""
            facts = life["state"], life["tick"], months(life), life["stage"], life["branch_tick"]
            yield indent + twig + life["name"], *facts, size(life["disk"]["bytes"])
            yield from rows(life["id"], indent + below)

    header = ("NAME", "STATE", "TICK", "AGE", "STAGE", "BRANCHED AT", "DISK")
    return table([header, *rows(None, "")])


def exactness_lines(name: str, tick: int, details: Json) -> list[str]:
    """What an `environment` event means for branching."""
    changes, reach = _changes(details["changes"]), details["branchable"]
    ranges = [
        f"from {first} on" if last is None else f"from {first} to {last}"
        for first, last in reach["ranges"]
    ]
    is_exact = any(last is None for _, last in reach["ranges"])
    cost = (
        "ticks that were lived otherwise can no longer be relied on to be re-lived exactly"
        if is_exact
        else "ticks that are lived on a GPU cannot be re-lived exactly"
    )
    places = [f"at the checkpoints {_runs(reach['checkpoints'])}"]
    places += [] if is_exact else ["at those that it keeps from now on"]
    places += [f"at any tick {' or '.join(ranges)}"] if ranges else []
    return [
        f"warning: {name} goes on from tick {tick} in another environment ({changes}), and {cost}.",
        f"It can still be branched {', and '.join(places)}.",
    ]


def _runs(ticks: list[int]) -> str:
    """Every tick, but that a long run at one spacing is given by its ends."""
    words = [str(ticks[0])]
    for gap, pairs in groupby(pairwise(ticks), lambda pair: pair[1] - pair[0]):
        run = [str(tick) for _, tick in pairs]
        words += [f"then every {gap} ticks to {run[-1]}"] if len(run) > _LONGEST_LISTED else run
    return ", ".join(words)


def _ranges(ranges: list[list[int]]) -> str:
    return ", ".join(f"{start} to {stop - 1}" for start, stop in ranges)


def _changes(changes: Json) -> str:
    pairs = changes.items()
    return ", ".join(f"{key} {brief(pair['from'])} -> {brief(pair['to'])}" for key, pair in pairs)


def event_line(entry: Json) -> str:
    tick, kind = entry["tick"], entry["kind"]
    words = story(entry) + (f" (aged {months(entry)})" if months(entry) else "")
    return f"{tick:>9}  {age(tick):>8}  {kind:<12}  {words}".rstrip()


def story(entry: Json) -> str:
    untold = ("tick", "kind", "life", "environment", "anatomy", "age_months")
    details = {key: value for key, value in entry.items() if key not in untold}
    match entry["kind"]:
        case "metric":
            return f"{details['metric']} {brief(details['value'])}"
        case "stage":
            forced = " (forced)" if details.get("forced") else ""
            return f"{details['stage']}{forced}: {brief(details.get('evidence'))}".removesuffix(
                ": "
            )
        case "specialist":
            return f"{details['id']} ({details['part']}) {details['change']}: " + brief(
                details["evidence"]
            )
        case "plugin" if "was" in details:
            return _changed_plugin(details["was"], details["plugin"])
        case "plugin":
            return f"{details['change']} {title(details['plugin'])}"
        case "carer":
            carer, did = details.pop("carer"), details.pop("did", None)
            who = carer if did is None else f"{carer} {brief(did)}"
            return f"{who}: {brief(details)}".removesuffix(": ")
        case "branch":
            return f"{entry['life']} parts from {details['parent']}"
        case "intervention" if "dropped" in details:
            return f"{details['cause']}: dropped ticks {_ranges(details['dropped'])}"
        case "intervention" if "taken_up" in details:
            return f"{details['cause']}: ticks {_ranges(details['taken_up'])}"
        case "intervention" | "environment" if "changes" in details:
            return (
                f"{details.get('cause', 'changed')}: {_changes(details['changes']) or 'no change'}"
            )
        case _:
            return brief(details)
