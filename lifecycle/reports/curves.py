"""Learning curves, each with the baseline that it has to beat."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from uema.agent.common.readings import Array
from uema.agent.plugins import SENSE
from uema.agent.senses import column_of
from uema.lifecycle.lives import plugin_history
from uema.lifecycle.reports import scoring
from uema.storage.lineage import Lineage
from uema.storage.records import Json

Points = list[tuple[int, float | None]]
#: A curve has between half this many points and this many, if the life has recorded as many.
POINTS = 160


@dataclass(frozen=True)
class Curve:
    """A chart of one metric or assessed figure against the tick."""

    name: str
    title: str
    #: A constant, or the name of another figure; and what it stands for.
    baseline: float | str | None = None
    baseline_title: str = ""


_STILL = (1.0, "nothing changes")
RECORDED = (
    Curve("dynamics.vs_copy", "Error about things", *_STILL),
    Curve("imagination.vs_baseline", "Error along imagined seconds", 1.0, "best naive guess"),
    Curve("self.information_seen", "Seen self, in nats", 0.0, "none"),
    Curve("tokens.vs_copy.vision", "Error of the next sight", *_STILL),
    Curve("tokens.vs_copy.touch", "Error of the next touch", *_STILL),
    Curve("tokens.vs_copy.proprioception", "Error of the next posture", *_STILL),
    Curve("surprise", "Largest surprise", 1.0, "as expected"),
    Curve("wellness", "Wellness", 1.0, "unworn"),
)
ASSESSED = (
    Curve("slots.mean_iou", "Masks against the truth (IoU)", "slots.colour_mean_iou", "colour"),
    Curve("self.mi_body", "Information about the seen body", "self.mi_body_shifted", "shifted"),
    Curve(
        "dynamics.vs_copy", "Error about things", "dynamics.velocity_vs_copy", "constant velocity"
    ),
    Curve("readings.error", "Error on readings", 1.0, "naive guess"),
    Curve("valence.auc", "Foreseeing pain (AUC)", "valence.auc_shifted", "shifted"),
    Curve("selfhood.forecast", "Error about its own condition", *_STILL),
    Curve("dreams.limb_read", "Twitch read from dreams", "dreams.limb_read_shuffled", "shuffled"),
    Curve("skills.reach", "Reaching", "skills.reach_servo", "servo"),
    Curve("skills.self_touch", "Self-touch", "skills.self_touch_noise", "smooth noise"),
    Curve("skills.hand_regard", "Hand regard", "skills.hand_regard_babbling", "babbling"),
)


def binned(points: Points, most: int) -> list[tuple[float, float]]:
    """Means over at most `most` equal runs of the points that have a value."""
    known = _known(points)
    runs = np.array_split(known, min(most, len(known))) if len(known) else []
    return [(float(run[:, 0].mean()), float(run[:, 1].mean())) for run in runs]


def compared(lineages: Sequence[Lineage], since: int, until: int, most: int = POINTS) -> Json:
    """The curves of several lives over a range of ticks, averaged over the same intervals.

    No interval reaches across a branch point, so a past that two lives share is one curve.
    """
    # A power of two, so that the intervals stay where they are while a life grows.
    width = 1 << max((until - since - 1) // most, 0).bit_length()
    first, last = (since // width - 1) * width, (until // width + 2) * width
    ends = [span.tick for each in lineages for span in each.spans if first < span.tick < last]
    edges = np.unique([*range(first, last + 1, width), *ends])
    return {"width": width, "lives": {each.life.id: _curves(each, edges) for each in lineages}}


def _curves(lineage: Lineage, edges: Array) -> Json:
    """Those that the life has any point of. Assessed ones come from `assess --every`."""
    assessments = scoring.assessed_ticks(lineage)
    plugins = plugin_history.recorded(lineage, with_removed=True)
    figures_taken = {name for figures in assessments.values() for name in figures}

    def recorded(name: str) -> Points:
        return _averaged(lineage.metric(name, int(edges[0]), int(edges[-1])), edges)

    def assessed(name: str) -> Points:
        return _averaged([(tick, found.get(name)) for tick, found in assessments.items()], edges)

    found = [
        vars(curve) | {"source": "recorded", "points": recorded(curve.name)}
        for curve in (*RECORDED, *_of_plugins(plugins, lineage.life.metrics))
        if curve.name in lineage.life.metrics
    ]
    for curve in (*ASSESSED, *_of_plugins(plugins, figures_taken, "plugins.")):
        if any(figures.get(curve.name) is not None for figures in assessments.values()):
            base = assessed(curve.baseline) if isinstance(curve.baseline, str) else curve.baseline
            points = assessed(curve.name)
            found.append(vars(curve) | {"source": "assessed", "points": points, "baseline": base})
    ids = sorted({event.details["id"] for event in lineage.events(["specialist"])})
    # A curve with no point in a part of the life keeps its chart, so that zooming moves none.
    is_part = edges[0] >= 0 or edges[-1] < lineage.tick
    branches = [span for span in lineage.spans[1:] if span.life.branch_tick <= span.tick]
    return {
        "curves": [curve for curve in found if curve["points"] or is_part],
        "shares": {id: recorded(f"specialist.{id}.share") for id in ids},
        "branch_ticks": [span.life.branch_tick for span in branches],
    }


def _of_plugins(
    keys: Iterable[plugin_history.Key], names: Collection[str], prefix: str = ""
) -> list[Curve]:
    """One for each figure named `NAME.something` after the prefix, and for each added sense."""
    found = []
    for seam, plugin in keys:
        if seam == SENSE:
            name = f"tokens.vs_copy.{column_of(plugin)}"
            found += [] if prefix else [Curve(name, f"Error of the next {plugin}", *_STILL)]
            continue
        start = f"{prefix}{plugin}."
        found += [
            Curve(name, f"{plugin}: {name.removeprefix(start).replace('_', ' ')}")
            for name in sorted(names)
            if name.startswith(start)
        ]
    return found


def _averaged(points: Points, edges: Array) -> Points:
    """The mean tick and value in each interval that has any. An interval includes its end."""
    ticks, values = _known(points).T
    intervals = np.searchsorted(edges, ticks)
    counts = np.bincount(intervals, minlength=len(edges))
    sums = (np.bincount(intervals, each, len(edges)) for each in (ticks, values))
    return [
        (round(tick / count), float(f"{value / count:.5g}"))
        for count, tick, value in list(zip(counts, *sums, strict=True))[1 : len(edges)]
        if count
    ]


def _known(points: Points) -> Array:
    return np.array([point for point in points if point[1] is not None], float).reshape(-1, 2)
