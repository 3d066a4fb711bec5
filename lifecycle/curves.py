"""Learning curves, each with the baseline that it has to beat."""

from dataclasses import dataclass

import numpy as np

from uema.lifecycle import scoring
from uema.storage.lineage import Lineage
from uema.storage.records import Json

Points = list[tuple[int, float | None]]


@dataclass(frozen=True)
class Curve:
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
    Curve("skills.reach", "Reaching", "skills.reach_babbling", "babbling"),
    Curve("skills.self_touch", "Self-touch", "skills.self_touch_noise", "smooth noise"),
    Curve("skills.hand_regard", "Hand regard", "skills.hand_regard_babbling", "babbling"),
)


def binned(points: Points, most: int) -> list[tuple[float, float]]:
    """Means over at most `most` equal runs of the points that have a value."""
    known = np.array([point for point in points if point[1] is not None], float).reshape(-1, 2)
    runs = np.array_split(known, min(most, len(known))) if len(known) else []
    return [(float(run[:, 0].mean()), float(run[:, 1].mean())) for run in runs]


def curves(lineage: Lineage, most: int = 120) -> list[Json]:
    """Those that the life has any point of. Assessed ones come from `assess --every`."""
    assessments = scoring.assessed_ticks(lineage)

    def assessed(name: str) -> list[tuple[float, float]]:
        return binned([(tick, found.get(name)) for tick, found in assessments.items()], most)

    found = [
        vars(curve) | {"source": "recorded", "points": binned(lineage.metric(curve.name), most)}
        for curve in RECORDED
    ]
    for curve in ASSESSED:
        baseline = assessed(curve.baseline) if isinstance(curve.baseline, str) else curve.baseline
        points = assessed(curve.name)
        found.append(vars(curve) | {"source": "assessed", "points": points, "baseline": baseline})
    return [curve for curve in found if curve["points"]]
