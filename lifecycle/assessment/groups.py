"""The groups of figures of `assess`. docs/metrics.md says what each figure means."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from uema.agent.common.layers import seeded
from uema.agent.common.stages import Stage
from uema.lifecycle.assessment import body_model, five_layers
from uema.lifecycle.assessment.dreams import dreams
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.free_play import FREE_PLAY, free_play
from uema.lifecycle.assessment.plug_ins import own_metrics
from uema.lifecycle.assessment.reaching import reaching
from uema.lifecycle.assessment.readings import errors_on_readings
from uema.lifecycle.assessment.responses import responses
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.assessment.trials import lived, new_pairs, representation
from uema.lifecycle.assessment.trials.startles import startles


@dataclass(frozen=True)
class Group:
    """Figures that one function takes, and that count from a stage on."""

    stage: Stage
    #: How their names begin.
    beginnings: tuple[str, ...]
    take: Callable[[Subject], Figures]
    #: About how long it takes, by which the groups are shared out among cores.
    seconds: float = 1.0
    reads_past: bool = False

    def figures(self, subject: Subject) -> Figures:
        """A figure is None until its stage, or where the scene cannot give it."""
        with torch.no_grad(), seeded(subject.streams, "assessment"):
            found = self.take(subject)
        counts = self.stage <= subject.organism.development.stage
        return {
            name: float(value) if counts and value is not None and math.isfinite(value) else None
            for name, value in found.items()
        }


GROUPS = (
    Group(Stage.SLOTS, ("slots.",), five_layers.slots),
    Group(Stage.CONTINGENCY, ("self.",), five_layers.self_and_world),
    Group(Stage.DYNAMICS, ("dynamics.",), five_layers.dynamics),
    Group(Stage.DYNAMICS, ("memory.",), five_layers.completion),
    Group(Stage.DYNAMICS, ("imagination.",), five_layers.imagination),
    Group(Stage.DYNAMICS, ("valence.",), five_layers.valence),
    Group(Stage.COHERENCE, ("precision.",), five_layers.precision),
    Group(Stage.COHERENCE, ("modes.",), responses, seconds=10),
    Group(Stage.SLOTS, body_model.PREDICTION, body_model.predictions),
    Group(Stage.SLOTS, ("tokens.probe",), body_model.read_outs, seconds=12),
    Group(Stage.SLOTS, ("tokens.memory_gain",), body_model.memory, seconds=34),
    Group(
        Stage.SLOTS,
        ("selfhood.forecast", "selfhood.learned_present"),
        body_model.forecasts,
        seconds=18,
    ),
    Group(Stage.SLOTS, ("selfhood.schema", "selfhood.membership"), body_model.membership),
    Group(Stage.DYNAMICS, ("readings.",), errors_on_readings),
    Group(Stage.IMAGINATION, ("dreams.",), dreams, seconds=13),
    Group(
        Stage.COHERENCE,
        ("skills.reach", "intention.gain", "intention.stillness"),
        reaching,
        seconds=42,
    ),
    Group(Stage.COHERENCE, FREE_PLAY, free_play, seconds=80),
    Group(Stage.SLOTS, ("plugins.",), own_metrics, reads_past=True),
    Group(Stage.DYNAMICS, ("trial:fineness.",), representation.fineness),
    Group(Stage.CONTINGENCY, ("trial:body.",), representation.own_body),
    Group(Stage.CONTINGENCY, ("trial:rival.",), representation.rivals),
    Group(Stage.COHERENCE, ("trial:startle.",), startles, seconds=100),
    Group(Stage.IMAGINATION, ("trial:composition.",), new_pairs.composition, seconds=5),
    Group(Stage.CONTINGENCY, ("trial:factoring.",), new_pairs.factoring, seconds=60),
    Group(Stage.SLOTS, ("trial:pain",), lived.pain, reads_past=True),
    Group(Stage.SLOTS, ("trial:mobile.",), lived.mobile, reads_past=True),
)
