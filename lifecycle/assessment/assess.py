"""Every figure of `assess`, each beside its baseline. docs/metrics.md says what they mean."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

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
from uema.lifecycle.organism.organism import Organism

#: The stage from which a group of figures counts, how their names begin, and what takes them.
GROUPS: tuple[tuple[Stage, tuple[str, ...], Callable[[Subject], Figures]], ...] = (
    (Stage.SLOTS, ("slots.",), five_layers.slots),
    (Stage.CONTINGENCY, ("self.",), five_layers.self_and_world),
    (Stage.DYNAMICS, ("dynamics.",), five_layers.dynamics),
    (Stage.DYNAMICS, ("memory.",), five_layers.completion),
    (Stage.DYNAMICS, ("imagination.",), five_layers.imagination),
    (Stage.DYNAMICS, ("valence.",), five_layers.valence),
    (Stage.COHERENCE, ("precision.",), five_layers.precision),
    (Stage.COHERENCE, ("modes.",), responses),
    (Stage.SLOTS, body_model.PREDICTION, body_model.predictions),
    (Stage.SLOTS, ("tokens.probe",), body_model.read_outs),
    (Stage.SLOTS, ("tokens.memory_gain",), body_model.memory),
    (Stage.SLOTS, ("selfhood.forecast", "selfhood.learned_present"), body_model.forecasts),
    (Stage.SLOTS, ("selfhood.schema", "selfhood.membership"), body_model.membership),
    (Stage.DYNAMICS, ("readings.",), errors_on_readings),
    (Stage.IMAGINATION, ("dreams.",), dreams),
    (Stage.COHERENCE, ("skills.reach", "intention.gain", "intention.stillness"), reaching),
    (Stage.COHERENCE, FREE_PLAY, free_play),
    (Stage.SLOTS, ("plugins.",), own_metrics),
    (Stage.DYNAMICS, ("trial:fineness.",), representation.fineness),
    (Stage.CONTINGENCY, ("trial:body.",), representation.own_body),
    (Stage.CONTINGENCY, ("trial:rival.",), representation.rivals),
    (Stage.COHERENCE, ("trial:startle.",), startles),
    (Stage.IMAGINATION, ("trial:composition.",), new_pairs.composition),
    (Stage.CONTINGENCY, ("trial:factoring.",), new_pairs.factoring),
    (Stage.SLOTS, ("trial:pain",), lived.pain),
    (Stage.SLOTS, ("trial:mobile.",), lived.mobile),
)


@torch.no_grad()
def assess(organism: Organism, patterns: Sequence[str] = ("*",)) -> Figures:
    """The groups of figures that the patterns could match. Uses the organism up.

    A figure is None until its stage, or where the scene cannot give it.
    """
    # A life that lived on a GPU is assessed there if it can be.
    with suppress(ValueError):
        organism.use_device(organism.config.daemon.device)
    subject, heads = Subject(organism), [re.split(r"[*?\[]", pattern)[0] for pattern in patterns]
    return {
        name: float(value)
        if value is not None and math.isfinite(value) and stage <= organism.development.stage
        else None
        for stage, beginnings, take in GROUPS
        if any(_could_match(head, beginning) for head in heads for beginning in beginnings)
        for name, value in _taken(take, subject).items()
    }


def _taken(take: Callable[[Subject], Figures], subject: Subject) -> Figures:
    with seeded(subject.streams, "assessment"):
        return take(subject)


def _could_match(head: str, beginning: str) -> bool:
    is_alike = (":" in head) == (":" in beginning)
    return is_alike and (head.startswith(beginning) or beginning.startswith(head))
