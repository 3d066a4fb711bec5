"""What the body does when a toy leaps toward it. Nothing hurts, and the reflex is off.

Each leap is lived twice from one moment: by the mind, and under the commands that the mind gives
when nothing leaps. The difference is its response, whatever the leap itself does to the body.
A leap is as long as it takes to surprise the mind just so much: one length would not match toys.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
import torch
from torch import Tensor

from uema.agent.action.selection import HESITATION_TICKS, RESPONSE_TICKS
from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.coherence.modes import Modes
from uema.agent.common.readings import Array, Readings
from uema.agent.common.saved_state import Part, restore_parts, save_parts
from uema.agent.common.stages import Stage
from uema.agent.mind import Circumstances, Mind, Thought
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.responses import degrees_off
from uema.lifecycle.assessment.subject import Subject

#: Metres: the gap at which a toy is tried, and how far it may leap.
GAP, LEAPS = (0.045, 0.065), np.linspace(0.0025, 0.04, 16)
#: A large surprise is this many times the least that the mind takes for one.
LARGE = 1.4
_TICKS_A_TRIAL, _TICKS_BETWEEN = 120, 5
_MEASURES = ("approach", "gaze", "slowing", "surprise")


class Startles:
    """Runs the trials of leaping toys, for the intact mind and for two controls."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.world = subject, subject.new_world()
        mind = self.mind = subject.new_mind(Mind, reflex=False)
        self.world.skin.sharpness[:] = 1
        self._parts: dict[str, Part] = {"world": self.world, "mind": mind}
        idle = subject.lesions.model_copy(update={"intention": 1.0})
        #: The lesions of each variant of the mind.
        self.variants = {
            "intact": idle,
            "shuffled_valence": idle,
            "without_layer_5": idle.model_copy(update={"coherence": 1.0}),
        }
        self._shuffle = _shuffled_valence(subject)

    def figures(self) -> Figures:
        world, trials = self.world, self.subject.ticks // _TICKS_A_TRIAL
        hurtful = [
            toy for toy, name in enumerate(world.survey.toys) if name in world.scene.sharpness
        ]
        if world.goal is None or not hurtful or world.goal in hurtful:
            return {}
        toys = {"pleasant": world.goal, "aversive": hurtful[0]}
        left = dict.fromkeys(toys, trials)
        found: dict[str, list[Array]] = defaultdict(list)
        for tick in range(0, 2 * self.subject.ticks, _TICKS_BETWEEN):
            self._live("intact", tick, _TICKS_BETWEEN, toys["pleasant"])
            for role, toy in toys.items():
                gap, toward = self._gap(toy)
                if left[role] and GAP[0] < gap < GAP[1]:
                    responses = self._trial(tick + _TICKS_BETWEEN, toy, toward)
                    left[role] -= bool(responses)
                    for name, response in responses.items():
                        found[name.replace("large", role)].append(response)
            if not any(left[role] for role in toys):
                break
        return {
            f"trial:startle.{name}.{measure}": value
            for name, responses in found.items()
            for measure, value in zip(_MEASURES, np.mean(responses, 0), strict=True)
        }

    def _trial(self, tick: int, toy: int, toward: Array) -> dict[str, Array]:
        anchor = self.world.model.body_pos[self.world.survey.toy_parts[toy]]
        moment, rest, responses = save_parts(self._parts), anchor.copy(), {}

        def begin(leap: float) -> None:
            anchor[:] = rest + leap * toward
            restore_parts(self._parts, moment)

        def surprise(leap: float) -> float:
            begin(leap)
            return float(self._think("intact", self.world.sense()[0], tick).view["surprise"])

        def after(leap: float, variant: str, motors: Array | None = None) -> tuple[Array, Array]:
            begin(leap)
            return self._live(variant, tick, RESPONSE_TICKS + 1, toy, motors)

        leaps = matched_leaps(surprise, self.subject.components.modes)
        for variant in self.variants if leaps else ():
            unstartled = after(0.0, variant)[0]
            for size, leap in leaps.items():
                heedless, heeding = after(leap, variant, unstartled)[1], after(leap, variant)[1]
                responses[f"{variant}.{size}"] = np.append((heedless - heeding)[:3], heeding[3])
        begin(0.0)
        return responses

    def _think(self, variant: str, readings: Readings, tick: int) -> Thought:
        given = Circumstances(tick, Stage.COHERENCE, False, self.variants[variant])
        if variant != "shuffled_valence":
            return self.mind.think(readings, given)
        with self.mind.components.valence.register_forward_hook(self._shuffle):
            return self.mind.think(readings, given)

    def _live(
        self, variant: str, start: int, ticks: int, toy: int, motors: Array | None = None
    ) -> tuple[Array, Array]:
        """The motor outputs. And the last gap in centimetres and degrees off the toy, the limbs'
        centimetres in the tick that would end a hesitation, and the first surprise."""
        world, sent, truths, surprises = self.world, [], [], []
        for tick in range(ticks):
            readings, truth = world.sense()
            if motors is None:
                thought = self._think(variant, readings, start + tick)
                surprises.append(thought.view["surprise"])
            sent.append(thought.motor if motors is None else motors[tick])
            truths.append(truth)
            world.act(sent[-1])
        before, after = truths[HESITATION_TICKS - 1 : HESITATION_TICKS + 1]
        speed = np.linalg.norm(after.hands - before.hands, axis=1).mean()
        measures = [100 * self._gap(toy)[0], degrees_off(truths[-1], toy), 100 * speed]
        return np.array(sent), np.array([*measures, *(surprises or [np.nan])[:1]])

    def _gap(self, toy: int) -> tuple[float, Array]:
        """Metres from the toy's surface to the body's, and which way that is."""
        world, things = self.world, self.world.survey.geom_thing
        own, parts = np.flatnonzero(things == FIRST_TOY + toy)[0], np.flatnonzero(things == BODY)
        ends = np.zeros((len(parts), 6))
        gaps = [
            mujoco.mj_geomDistance(world.model, world.data, own, part, 1.0, between)
            for part, between in zip(parts, ends, strict=True)
        ]
        way = np.diff(ends[np.argmin(gaps)].reshape(2, 3), axis=0)[0]
        return min(gaps), way / (np.linalg.norm(way) + 1e-9)


def matched_leaps(surprise: Callable[[float], float], thresholds: Modes) -> dict[str, float]:
    """The `large` leap, and the `small` one if any gives a surprise between the two thresholds.

    Empty unless the mind is calm without a leap, and the large one is as near to its aim as that.
    """
    moderate, large = thresholds.moderate, thresholds.large
    if not surprise(0.0) <= moderate < large:
        return {}
    found, leaps = np.array([surprise(leap) for leap in LEAPS]), {}
    for size, aim in (("small", (moderate + large) / 2), ("large", LARGE * large)):
        misses = np.abs(found - aim)
        if misses.min() < (large - moderate) / 2:
            leaps[size] = float(LEAPS[misses.argmin()])
    return leaps if "large" in leaps else {}


def _shuffled_valence(subject: Subject) -> Callable[..., Tensor]:
    """A hook by which whatever is appraised gets the valence of some other moment of its life."""
    random = subject.streams.stream("shuffled valence")
    felt = subject.components.modes.felt[:, 1]
    felt = torch.cat([felt[felt.isfinite()], torch.zeros(1)])

    def replaced(_head: Any, _inputs: Any, valence: Tensor) -> Tensor:
        return 0 * valence + felt[torch.tensor(random.integers(len(felt), size=valence.shape))]

    return replaced


def startles(subject: Subject) -> Figures:
    return Startles(subject).figures()
