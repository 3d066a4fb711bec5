"""Innate movement: saccades, head-bobbing, limb cycling and rhythmic probing.

Babbling says where each motor should be on each tick. It is a function of the tick alone, so a
plan can look ahead, and other takes of it make the other candidates.
"""

from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import TARGET_STEP, Array, BodyPlan, moved_target
from uema.agent.common.settings import BabblingSettings
from uema.agent.common.vocabulary import TICK_SECONDS

#: Ticks that a limb keeps to one pattern, and that the eyes hold one fixation.
BOUT_TICKS, FIXATION_TICKS = 24, 12
#: Ticks over which a limb passes from one pattern into the next.
BLEND_TICKS = 14
#: The share of the way to its goal that a command covers in one tick.
EAGERNESS = 0.45
_USUAL = BabblingSettings()

Values = TypeVar("Values", Array, Tensor)


class Babbling:
    """target = rest + roam * (posture + swing * rhythm), drawn anew for each bout of each limb.
    Targets are in [-1, 1] over each motor's range."""

    def __init__(
        self,
        plan: BodyPlan,
        streams: RandomStreams,
        name: str = "babbling",
        settings: BabblingSettings = _USUAL,
    ) -> None:
        self.plan, self.streams, self.name = plan, streams, name
        self.settings = settings
        self._pattern = lru_cache(maxsize=256)(self._draw_pattern)
        self._bout = lru_cache(maxsize=256)(self._blend_bout)
        turns = np.linalg.norm(plan.gaze_axes, axis=1)
        self._aims = plan.gaze_motors & (turns > 1e-3)
        # Each motor takes the part of a turn that lies along its axis, so both eyes turn alike.
        self._per_radian = plan.gaze_axes / np.maximum(turns, 1e-3)[:, None] ** 2
        head = self._aims & ~plan.eye_motors
        self._head_share = turns * head / max(float(turns[head].max(initial=0)), 1e-3)

    def goals(self, tick: int, ticks: int, take: int = 0) -> Array:
        """(tick, motor) targets for the ticks from `tick` on."""
        first, last = tick // BOUT_TICKS, (tick + ticks - 1) // BOUT_TICKS
        bouts = np.concatenate([self._bout(bout, take) for bout in range(first, last + 1)])
        return bouts[tick % BOUT_TICKS :][:ticks]

    def _blend_bout(self, bout: int, take: int) -> Array:
        goals = self._pattern(bout + 1, take)[:BOUT_TICKS].copy()
        lingering = np.cos(np.linspace(0, np.pi / 2, BLEND_TICKS))[:, None] ** 2
        # Saccades alone are sudden.
        lingering = lingering * ~(self._aims & self.plan.eye_motors)
        goals[:BLEND_TICKS] += lingering * (
            self._pattern(bout, take)[BOUT_TICKS:] - goals[:BLEND_TICKS]
        )
        return goals

    def _draw_pattern(self, bout: int, take: int) -> Array:
        """Goals for a bout, and on into the start of the next."""
        plan, random = self.plan, self.streams.stream(f"{self.name} {take}", bout)
        motors, limbs, settings = len(plan.motors), len(plan.limbs), self.settings
        seconds = np.arange(BOUT_TICKS + BLEND_TICKS)[:, None] * TICK_SECONDS
        phase = 2 * np.pi * seconds * random.uniform(0.4, 1.0, limbs)[plan.motor_limb]
        # Cycling swings a limb's joints out of step. Probing pokes them out and back together.
        cycling = np.sin(phase + random.uniform(0, 2 * np.pi, motors))
        probing = 2 * np.sin(phase / 2) ** 4 - 0.75
        rhythm = np.where((random.random(limbs) < 0.5)[plan.motor_limb], cycling, probing)
        posture, swing = random.uniform(-1, 1, (2, motors))
        offsets = settings.size * plan.roam * (0.8 * posture + 0.5 * swing * rhythm)

        tilts_most = np.array([1, 1, 0.2])
        fixations = random.uniform(
            -settings.saccade, settings.saccade, (len(seconds) // FIXATION_TICKS + 1, 3)
        )
        saccades = (
            np.repeat(fixations * tilts_most, FIXATION_TICKS, 0)[: len(seconds)]
            @ self._per_radian.T
        )
        nod = np.sin(2 * np.pi * seconds * random.uniform(0.4, 1.0) + random.uniform(0, 7, 3))
        bobbing = (nod * random.uniform(0, settings.bob, 3) * tilts_most) @ self._per_radian.T
        gaze = np.where(plan.eye_motors, saccades, bobbing * self._head_share)
        goals: Array = (plan.rest + np.where(self._aims, gaze, offsets)).clip(-1, 1)
        return goals.astype(np.float32)


def commands_toward(plan: BodyPlan, goals: Values, target: Any) -> Values:
    """The (..., tick, motor) commands that follow `goals`, starting from the present target."""
    if plan.direct_torque:
        return goals
    commands, reached = [], target if isinstance(goals, Tensor) else target.astype(np.float32)
    for tick in range(goals.shape[-2]):
        commands.append(
            (EAGERNESS / TARGET_STEP * (goals[..., tick : tick + 1, :] - reached)).clip(-1, 1)
        )
        reached = moved_target(reached, commands[-1], direct_torque=False)
    return torch.cat(commands, -2) if isinstance(goals, Tensor) else np.concatenate(commands, -2)


def targets_along(plan: BodyPlan, goals: Tensor, target: Tensor, ticks: int) -> Tensor:
    """The motors' targets on each of `ticks`, under (..., tick, motor) goals. The last is held."""
    held = goals[..., torch.arange(ticks).clamp(max=goals.shape[-2] - 1), :]
    commands = commands_toward(plan, held, target)
    sent = commands if plan.direct_torque else commands.cumsum(-2)
    targets: Tensor = moved_target(target, sent, plan.direct_torque)
    return targets
