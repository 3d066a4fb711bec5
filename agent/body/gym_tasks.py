"""Reach, grasp and roll as episodes with rewards of their own, for other learners. A life has
neither: `feats.py` judges both alike, so that they can be compared."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from uema.agent.body import feats
from uema.agent.body.gym import LARGEST, SENSE_LESIONS, InfantEnv, ResetOptions, Table, true_info
from uema.agent.body.onlooker import chest_of
from uema.agent.body.palms import hands_of
from uema.agent.body.prone import lay_prone
from uema.agent.body.truth import Truth
from uema.agent.common.readings import Array, clipped
from uema.agent.scene_settings import defaults_at_birth

SUCCESS_REWARD = 10.0
USUAL_MONTHS = 6.0
#: Metres, and radians a second, that are one unit of a state.
_LENGTH_UNIT, _SPEED_UNIT = 0.1, 5.0


class TaskEnv(InfantEnv):
    """reward = SUCCESS_REWARD * success + progress(now) - progress(a tick ago). Success ends the
    episode. Progress is left out of a sparse reward, and on a tick on which a carer acts."""

    def __init__(
        self,
        *,
        observations: str = "state",
        reward: str = "dense",
        render_mode: str | None = None,
        **tables: Any,
    ) -> None:
        _require("observations", observations, ("state", "senses"))
        _require("reward", reward, ("dense", "sparse"))
        super().__init__(render_mode=render_mode, **tables)
        world = self.world
        self._sees_state, self._is_dense, self._before = (
            observations == "state",
            reward == "dense",
            0.0,
        )
        self._root = int(world.survey.is_body.argmax())
        self._chest = (chest_of(world.survey) or [self._root])[0]
        self._speeds = np.flatnonzero(world.survey.is_body[world.model.dof_bodyid])
        self._prepare()
        if self._sees_state:
            for name in (name for name in SENSE_LESIONS if getattr(world.lesions, name)):
                raise ValueError(f'lesions.{name} needs observations="senses"')
            shape = self._state(world.truth()).shape
            self.observation_space = spaces.Box(-LARGEST, LARGEST, shape, np.float32)

    def _prepare(self) -> None:
        """Find what the task needs in the world. Raises ValueError if it cannot be done there."""
        raise NotImplementedError

    def _judge(self, truth: Truth) -> tuple[bool, float]:
        """Whether the task is done, and its progress. It is shown every tick once."""
        raise NotImplementedError

    def _own_state(self, truth: Truth, frame: Array) -> list[Array]:
        return []

    def _defaults(self, scene: str | None, from_file: bool) -> Table:
        usual = defaults_at_birth(scene, from_file)
        return usual | ({"body.age_months": USUAL_MONTHS} if "body.age_months" in usual else {})

    def _observe(self) -> tuple[Any, float, bool, dict[str, Any]]:
        observation: Any
        if self._sees_state:
            truth, info = self.world.truth(), dict[str, Any]()
            observation = self._state(truth)
        else:
            observation, _, truth, info = self._sense()
        is_done, progress = self._judge(truth)
        gain, self._before = progress - self._before, progress
        reward = SUCCESS_REWARD * is_done + gain * (self._is_dense and not truth.handled)
        return observation, reward, is_done, info | true_info(truth) | {"is_success": is_done}

    def _state(self, truth: Truth) -> Array:
        world, data = self.world, self.world.data
        parts = [
            world.muscles.achieved_pose(data),
            world.muscles.target,
            data.qvel[self._speeds] / _SPEED_UNIT,
            data.xmat[[self._chest, self._root], 6:],
            *self._own_state(truth, data.xmat[self._chest].reshape(3, 3)),
        ]
        return clipped(np.concatenate(parts, axis=None, dtype=np.float32), LARGEST)


class ReachEnv(TaskEnv):
    """A palm is to touch the toy. Progress is minus the distance to the nearer hand, in dm."""

    def __init__(self, *, toy: str = "rattle", **options: Any) -> None:
        self._name = toy
        super().__init__(**options)

    def _prepare(self) -> None:
        world, survey = self.world, self.world.survey
        _require("toy", self._name, tuple(survey.toys))
        self.toy, self._hands = survey.toys.index(self._name), hands_of(survey)
        if not self._hands:
            raise ValueError("this body has no limb to reach with; name one in body.limbs")
        self._limbs, self._part = survey.part_limb[self._hands], survey.toy_parts[self.toy]
        self._geoms = np.flatnonzero(world.model.body_rootid[world.model.geom_bodyid] == self._part)
        self._arrives = sum(t.arrives_minutes for t in world.scene.toys if t.name == self._name)
        self._grasps = feats.Grasps(len(survey.limbs), len(survey.toys))
        self._unheld = self._grasps.state()

    def _begin(self, options: ResetOptions) -> None:
        # Whole minutes, so that no rounding puts the tick before its arrival.
        minutes = max(options.minutes, math.ceil(self._arrives))
        super()._begin(options.model_copy(update={"minutes": minutes}))
        self._grasps.restore(self._unheld)

    def _judge(self, truth: Truth) -> tuple[bool, float]:
        return bool(feats.reached(truth)[self.toy]), self._nearness()

    def _nearness(self) -> float:
        return -float(np.linalg.norm(self._toward(), axis=1).min())

    def _toward(self) -> Array:
        """(hand, 3), from each hand to the middle of the toy's nearest piece."""
        data = self.world.data
        ways = (data.geom_xpos[self._geoms] - data.xipos[self._hands, None]) / _LENGTH_UNIT
        nearest = np.linalg.norm(ways, axis=2).argmin(1)
        # A toy that has been put away is very far.
        return clipped(ways[np.arange(len(ways)), nearest], 20)

    def _own_state(self, truth: Truth, frame: Array) -> list[Array]:
        data = self.world.data
        place = clipped((data.xpos[self._part] - data.xpos[self._chest]) / _LENGTH_UNIT, 20)
        return [
            place @ frame,
            data.xmat[self._part].reshape(3, 3).T @ frame,
            self._toward() @ frame,
            truth.palm_touching[self._limbs, self.toy],
            truth.gripping[self._limbs, self.toy],
        ]


class GraspEnv(ReachEnv):
    """The toy is to be held for a second and carried 5 cm. Progress is that of a reach, plus 1
    while a palm touches it, plus 2 each for the share of that time and of that distance."""

    def _judge(self, truth: Truth) -> tuple[bool, float]:
        is_done = bool(self._grasps.update(truth)[self.toy])
        touches = float(feats.reached(truth)[self.toy])
        return is_done, self._nearness() + touches + 2 * float(self._shares().sum(0).max())

    def _shares(self) -> Array:
        """(2, hand), from 0 to 1."""
        own = (self._limbs, self.toy)
        held, carried = self._grasps.held[own], self._grasps.carried[own]
        return np.asarray(np.minimum([held / feats.HOLD_TICKS, carried / feats.CARRY_METRES], 1))

    def _own_state(self, truth: Truth, frame: Array) -> list[Array]:
        return [*super()._own_state(truth, frame), self._shares()]


class RollEnv(TaskEnv):
    """It lies on one side, and is to roll `to` the other. Progress is the angle by which the chest
    has turned from the first, in radians."""

    def __init__(self, *, to: feats.Side = "prone", **options: Any) -> None:
        _require("to", to, ("prone", "supine"))
        self.to, self._rolls = to, feats.Rolls()
        super().__init__(**options)

    def _prepare(self) -> None:
        if not (self.world.scene.lies_free and self.world.ageing):
            raise ValueError(
                "rolling needs `mimo` with an age, in a scene where it lies free: crib"
            )

    def _begin(self, options: ResetOptions) -> None:
        super()._begin(options)
        self._rolls = feats.Rolls()
        if self.to == "supine":
            lay_prone(self.world)

    def _judge(self, truth: Truth) -> tuple[bool, float]:
        upward = truth.chest_up if self.to == "prone" else -truth.chest_up
        return self._rolls.update(truth) == self.to, math.acos(min(max(upward, -1), 1))


def _require(option: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise ValueError(f"unknown {option} {given!r}; choose from {', '.join(choices) or 'none'}")
