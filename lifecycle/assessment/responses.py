"""What the body does in each mode. From the same moments, each mode is provoked toward a toy."""

from typing import Any

import numpy as np

from uema.agent.action.evaluation import Situation
from uema.agent.action.selection import HESITATION_TICKS, RESPONSE_TICKS
from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.body.truth import Truth
from uema.agent.common.saved_state import Part, restore_parts, save_parts
from uema.agent.common.stages import Stage
from uema.agent.common.vocabulary import Mode
from uema.agent.mind import Circumstances, Mind
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.subject import Subject

_TICKS_BETWEEN, _TICKS_A_TRIAL = 12, 160


class _Provoked(Mind):
    """A mind whose mode is set from outside."""

    provocation: tuple[Mode, int] = (Mode.CALM, 0)

    def _appraise(self, now: Situation, *rest: Any, **options: Any) -> None:
        super()._appraise(now, *rest, **options)
        now.mode, now.focus = self.provocation


def responses(subject: Subject) -> Figures:
    """Each mode's mean effect, against babbling on calmly."""
    names = ("hesitance_speed", "curiosity_gaze", "curiosity_distance", "avoidance_distance")
    world, trials = subject.new_world(), subject.ticks // _TICKS_A_TRIAL
    has_modes = subject.organism.development.stage == Stage.COHERENCE and len(world.survey.hands())
    if not has_modes or not (toy_slots := subject.toy_slots):
        return {f"modes.{name}": None for name in names}
    mind = subject.new_mind(_Provoked, reflex=False)
    without_goals = world.lesions.model_copy(update={"intention": 1.0})
    parts: dict[str, Part] = {"world": world, "mind": mind}

    def live(start: int, ticks: int, mode: Mode = Mode.CALM, focus: int = 0) -> list[Truth]:
        truths = []
        for tick in range(start, start + ticks):
            mind.provocation = (mode if tick == start else Mode.CALM, focus)
            readings, truth = world.sense()
            world.act(
                mind.think(
                    readings, Circumstances(tick, Stage.COHERENCE, False, without_goals)
                ).motor
            )
            truths.append(truth)
        return truths

    measures = np.empty((trials, len(Mode), 3))
    for trial in range(trials):
        thing, slot = list(toy_slots.items())[trial % len(toy_slots)]
        live(trial * _TICKS_BETWEEN, _TICKS_BETWEEN)
        moment = save_parts(parts)
        for mode in Mode:
            truths = live((trial + 1) * _TICKS_BETWEEN, RESPONSE_TICKS + 1, mode, slot)
            toy = thing - FIRST_TOY
            parts_at = world.data.geom_xpos[world.survey.geom_thing == BODY]
            gap = np.linalg.norm(parts_at - truths[-1].toys[toy], axis=1).min()
            measures[trial, mode] = _speed(truths), degrees_off(truths[-1], toy), 100 * gap
            restore_parts(parts, moment)
    speed, gaze, distance = measures.mean(0).T
    effects = (
        speed[Mode.HESITANCE] / speed[Mode.CALM],
        gaze[Mode.CURIOSITY] - gaze[Mode.CALM],
        distance[Mode.CURIOSITY] - distance[Mode.CALM],
        distance[Mode.AVOIDANCE] - distance[Mode.CALM],
    )
    return {f"modes.{name}": effect for name, effect in zip(names, effects, strict=True)}


def _speed(truths: list[Truth]) -> float:
    """Of the hands and feet, as a hesitation ends."""
    before, after = truths[HESITATION_TICKS - 1 : HESITATION_TICKS + 1]
    return float(np.linalg.norm(after.hands - before.hands, axis=1).mean())


def degrees_off(truth: Truth, toy: int) -> float:
    toward = truth.toys[toy] - truth.gaze[0]
    return float(
        np.degrees(np.arccos((toward @ truth.gaze[1] / np.linalg.norm(toward)).clip(-1, 1)))
    )
