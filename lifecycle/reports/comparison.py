"""Lives side by side: where they parted, how their settings differ, and their figures."""

import statistics
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uema.agent.common.vocabulary import BUILT_IN_BODY, STAGES
from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import loader
from uema.lifecycle.lives.branching import config_at
from uema.lifecycle.lives.names import lineage_at, stage_ticks
from uema.lifecycle.lives.restore import OnProgress, recording_of, stored_model
from uema.lifecycle.reports import scoring
from uema.lifecycle.reports.scoring import Figures
from uema.storage.errors import MissingEpisodesError
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.recording import CHECKSUM, Recording
from uema.storage.records import Json
from uema.storage.ticks import SEGMENT_TICKS, Range


def compare(home: Home, moments: Sequence[str], assess: bool, on_progress: OnProgress) -> Json:
    """Lives that are named without a moment are all taken at the age of the youngest of them."""
    if len(set(moments)) < max(2, len(moments)):
        raise InputError("compare takes two or more different lives")
    whole = {moment: lineage_at(home, moment) for moment in moments}
    youngest = min((lineage.tick for m, lineage in whole.items() if "@" not in m), default=0)
    lineages = {m: lineage if "@" in m else lineage.at(youngest) for m, lineage in whole.items()}
    configs = {moment: config_at(lineage) for moment, lineage in whole.items()}
    figures = {m: _figures(lineage, assess, on_progress) for m, lineage in lineages.items()}
    first, *others = moments
    differing = dict.fromkeys(
        key for other in others for key in configuration.differences(configs[first], configs[other])
    )
    values = {moment: dict(configuration.flattened(config)) for moment, config in configs.items()}
    settings = {key: {moment: values[moment].get(key) for moment in moments} for key in differing}
    bodies = _bodies(whole)
    if len(set(bodies.values())) > 1:
        settings["body"] = dict(bodies)
    names = dict.fromkeys(name for found in figures.values() for name in found)
    return {
        "lives": [{"name": moment, "tick": lineage.tick} for moment, lineage in lineages.items()],
        "parted": [
            {"lives": [first, other], "same_body": bodies[first] == bodies[other]}
            | _parting(whole[first], whole[other])
            for other in others
        ],
        "settings": settings,
        "figures": {name: {m: figures[m].get(name) for m in moments} for name in names},
        "replicates": [
            {"lives": group, "figures": _spread([figures[moment] for moment in group])}
            for group in _replicates(lineages, configs)
        ],
    }


def _bodies(lineages: dict[str, Lineage]) -> dict[str, str]:
    """Labels that tell bodies apart. Only models that are stored as other bytes need MuJoCo."""
    labels: dict[str | None, str] = {None: BUILT_IN_BODY}
    models: dict[str, bytes] = {}
    stored = {m: next((f.name for f in each.files("model")), None) for m, each in lineages.items()}
    if len(set(stored.values())) == 1:
        return dict.fromkeys(lineages, "")
    for moment, name in stored.items():
        if name not in labels and (model := stored_model(lineages[moment])):
            same = (label for label, known in models.items() if loader.is_same_body(model, known))
            label = next(same, f"model {len(models) + 1}")
            models.setdefault(label, model)
            labels[name] = label + ", as 0.1.0 read it" * (loader.body_rules(model) == 1)
    return {moment: labels[name] for moment, name in stored.items()}


def _figures(lineage: Lineage, assess: bool, on_progress: OnProgress) -> Figures:
    reached = stage_ticks(lineage)
    assessed = (
        scoring.assess(lineage, on_progress, alone=True)
        if assess
        else scoring.last_assessment(lineage)
    )
    return (
        {f"stage:{stage}": reached[stage] for stage in STAGES[1:] if stage in reached}
        | (assessed or {})
        | {f"metric:{name}": value for name, value in sorted(lineage.latest_metrics().items())}
    )


def _parting(one: Lineage, other: Lineage) -> Json:
    pairs = zip(one.spans, other.spans, strict=False)
    shared = [(a.life.name, min(a.tick, b.tick)) for a, b in pairs if a.life.id == b.life.id]
    ancestor, tick = shared[-1] if shared else (None, None)
    first_difference, same_until = _first_difference(one, other, tick or 0)
    return {
        "ancestor": ancestor,
        "tick": tick,
        "first_difference": first_difference,
        "identical_until": same_until,
    }


def _first_difference(one: Lineage, other: Lineage, since: int) -> tuple[int | None, int]:
    """The first tick whose rows differ, if any, and how far they are known to be the same."""
    recordings, end = (recording_of(one), recording_of(other)), min(one.tick, other.tick)
    for start in range(since, end, SEGMENT_TICKS):
        stop = min(start + SEGMENT_TICKS, end)
        try:
            unequal = np.flatnonzero(_rows_differ(*recordings, start, stop))
        except MissingEpisodesError:
            return None, start
        if unequal.size:
            return start + int(unequal[0]), start + int(unequal[0])
    return None, end


def _rows_differ(one: Recording, other: Recording, start: int, stop: int) -> NDArray[np.bool_]:
    """Where two lives hash different columns, only those that both record can tell them apart."""

    def differs(name: str, first: int, end: int) -> NDArray[np.bool_]:
        a, b = (
            each.read([name], first, end)[name].reshape(end - first, -1) for each in (one, other)
        )
        if a.shape != b.shape or a.dtype != b.dtype:
            return np.ones(end - first, bool)
        return np.asarray((a.view(np.uint8) != b.view(np.uint8)).any(1))

    def hashed(recording: Recording) -> dict[str, list[Range]]:
        spans = {n: c.recorded(start, stop) for n, c in recording.layout.items() if c.checked}
        return {name: found for name, found in spans.items() if found and name != CHECKSUM}

    ours, theirs = hashed(one), hashed(other)
    unequal = differs(CHECKSUM, start, stop)
    if list(ours.items()) == list(theirs.items()) or not unequal.any():
        return unequal
    in_common = np.zeros_like(unequal)
    for name in ours.keys() & theirs.keys():
        for span in ours[name]:
            for first, end in other.layout[name].recorded(*span):
                in_common[first - start : end - start] |= differs(name, first, end)
    return unequal & in_common


def _replicates(lineages: dict[str, Lineage], configs: dict[str, Config]) -> list[list[str]]:
    """Groups of relatives of one age, with the same interventions, that differ by `reseed`."""
    groups: dict[str, list[str]] = {}
    for moment, lineage in lineages.items():
        changes = [
            (event.tick, key, pair["to"])
            for event in lineage.events(["intervention"])
            for key, pair in event.details.get("changes", {}).items()
            if key != "reseed"
        ]
        groups.setdefault(repr((lineage.spans[0].life.id, lineage.tick, changes)), []).append(
            moment
        )
    # A branch that only repeats another would make the spread look smaller than it is.
    distinct = [{configs[m].reseed: m for m in reversed(group)} for group in groups.values()]
    return [[m for m in lineages if m in group.values()] for group in distinct if len(group) > 1]


def _spread(replicates: list[Figures]) -> Json:
    spread = {}
    for name in dict.fromkeys(name for figures in replicates for name in figures):
        values = [value for figures in replicates if (value := figures.get(name)) is not None]
        if len(values) > 1:
            mean, deviation = statistics.fmean(values), statistics.stdev(values)
            spread[name] = {"mean": mean, "sd": deviation, "lives": len(values)}
    return spread
