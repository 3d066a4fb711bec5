"""The body in its scene: senses on one tick, and moves on to the next."""

import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from uema.agent.body import anatomy, lesion_checks, skin_function
from uema.agent.body.added_senses import AddedSenses
from uema.agent.body.ageing import Ageing
from uema.agent.body.body_plan import body_plan
from uema.agent.body.carers import Carers
from uema.agent.body.eyes import Eyes
from uema.agent.body.handling import Handling
from uema.agent.body.impairment import Restraint, impaired_limb, silence
from uema.agent.body.mujoco_warnings import LOGGER, WarningLog
from uema.agent.body.muscles import Muscles
from uema.agent.body.onlooker import Onlooker
from uema.agent.body.palmar_reflex import PalmarReflex
from uema.agent.body.physics import Physics
from uema.agent.body.posture import Posture
from uema.agent.body.proprioception import Proprioception, compress
from uema.agent.body.rigging import Rigging
from uema.agent.body.scenes import Scene
from uema.agent.body.skin import Skin
from uema.agent.body.survey import BACKGROUND, BODY, Survey
from uema.agent.body.truth import Truth
from uema.agent.common.flat_state import under, within
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import TOUCH_UNIT, Array, Arrays, Readings, clipped
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.settings import (
    BodySettings,
    ComponentSettings,
    LesionSettings,
    SceneSettings,
    SelfSettings,
)

SIDES = ("left", "right")
#: Muscles and skin recover this many times as fast in sleep.
RESTORATION = 5.0


class World:
    """MuJoCo's `model` and `data`, with the body's muscles and senses. A tick is 50 ms."""

    version = 1

    def __init__(
        self,
        scene: Scene,
        body: BodySettings,
        goal: str | None,
        components: ComponentSettings | None = None,
        carers: Carers | None = None,
        streams: RandomStreams | None = None,
    ) -> None:
        components = components or ComponentSettings()
        self.body, self.streams = body, streams or RandomStreams(0)
        self.carers = carers or Carers(SceneSettings(), components)
        #: The number of ticks lived, which is the carers' clock.
        self.tick = 0
        self.ageing = None if scene.age_months is None else Ageing(scene.age_months)
        self.on_warning: Callable[[str], None] = WarningLog()
        #: Warnings from before the first tick. A world that is only looked at never logs them.
        self.pending_warnings = list(scene.warnings)
        #: How wear and activity bear on the body.
        self.function, self.lesions = SelfSettings(), LesionSettings()
        self._build(scene)
        self.goal = _choose_goal(goal, self.survey.toys)
        self.skin_precision: Array = np.ones(len(self.skin.site_limb))
        self._added = AddedSenses(body.senses, components, self._physics)
        parts = (self.survey, self.data, self.muscles, self.skin)
        #: What the mind is told. It stays as at birth while the body grows.
        self.plan = body_plan(*parts, body.eye_pixels, self._added.counts, scene.sleep_pose)
        self._has_reflex = bool(self.reflex and self.reflex.strength)
        self.impair(self.lesions)
        self._arrange()

    def _build(self, scene: Scene) -> None:
        """All that depends on the compiled model, in the pose of birth."""
        physics = self._physics = Physics(scene)
        physics.forward(self.pending_warnings.append)
        self.scene, self.model, self.data, self.steps = (
            scene,
            scene.model,
            physics.data,
            physics.steps,
        )
        body, data = self.body, self.data
        survey = self.survey = Survey(scene, body)
        self.muscles = Muscles(survey, data, scene, body.control == "torque")
        self.eyes = Eyes(survey, data, body, scene)
        sharpness = np.array([1, 1, *(scene.sharpness.get(toy, 1.0) for toy in survey.toys)])
        self.skin = Skin(survey, sharpness[survey.geom_thing], scene.skin_sizes)
        months = scene.age_months
        self.reflex = None if months is None else PalmarReflex(survey, self.skin, months)
        self.posture, self._joints = Posture(survey), Proprioception(survey)
        self.rigging = Rigging(scene, data, survey)
        self.handling = Handling(scene, survey, self.muscles, self.rigging)
        self._onlooker = Onlooker(survey, self.rigging)
        self._balance = np.array(survey.balance_readings(), np.intp)
        self._restraint = Restraint(survey, data, self._joints.dofs)

    @property
    def age_months(self) -> float:
        if self.ageing:
            return self.ageing.months
        return math.nan if self.scene.from_file else anatomy.MONTHS

    def begin(self, months: float, tick: int, streams: RandomStreams) -> None:
        """Go to the pose of birth at that age, and have the toys laid out anew for that tick."""
        self.tick, self.streams = tick, streams
        if self.ageing:
            self.ageing = Ageing(months)
        if self.ageing or self.carers.arranges:
            self._rebuild()
            self.carers.restore({})
            self._arrange()

    def check(self, lesions: LesionSettings) -> None:
        """Raises ValueError for a lesion that cannot take effect in this body."""
        lesion_checks.check_names(self.plan, lesions)
        given = (self.plan, self.survey, self.muscles, lesions, self._has_reflex)
        if why := lesion_checks.without_effect(*given):
            # Release 0.1.0 took such lesions, and its lives must still open.
            if not (self.scene.from_file and self.scene.version == 1):
                raise ValueError(why)
            LOGGER.warning(why)

    def configure(self, body: BodySettings, components: ComponentSettings) -> None:
        """Raises ValueError if an added sense would then give another number of readings."""
        self._added.configure(components, self._physics)
        self.carers.configure(components)
        self.body = body

    def modulate(self, function: SelfSettings) -> None:
        self.function = function
        self._settle()

    def impair(self, lesions: LesionSettings) -> None:
        self.lesions = lesions
        self._weakness = lesions.weaken * (
            self.plan.motor_limb == impaired_limb(self.plan, lesions)
        )
        self.muscles.weaken(self._weakness)
        self._restraint.apply(self.plan, lesions)
        self._settle()

    def sense(self, eyes_open: bool = True) -> tuple[Readings, Truth]:
        data, lesions = self.data, self.lesions
        senses: Arrays = {}
        mask = None
        if self.plan.eyes:
            view = self.eyes.look(data) if eyes_open else self.eyes.shut()
            mask = view.things
            for eye, side in enumerate(SIDES[: self.plan.eyes]):
                colour, depth = view.colour[eye], view.depth[eye]
                if lesions.vision:
                    silence(colour.reshape(-1, 3), lesions.vision)
                    silence(depth.reshape(-1), lesions.vision)
                senses[f"eye_{side}"], senses[f"depth_{side}"] = colour, depth
        forces = self.touch.forces.copy()
        silence(forces, lesions.touch)
        gain = 1 + self.function.activity_gain * self.muscles.activity
        precision = self.skin_precision if self._modulated else np.ones(len(forces))
        joints, strain = self._joints.feel(data)
        felt = {
            "touch": gain * skin_function.rounded(compress(forces / TOUCH_UNIT), precision),
            "proprioception": joints,
            "parts": self.posture.feel(data),
            "vestibular": gain * clipped(data.sensordata[self._balance], 1e3),
            "pose": self.muscles.achieved_pose(data),
            "executed": self.muscles.executed,
            **self._added.read(self._physics),
        }  # fmt: skip
        for name in ("proprioception", "parts", "pose") if lesions.proprioception else ():
            silence(felt[name], lesions.proprioception)
        silence(felt["vestibular"], lesions.vestibular)
        senses |= {name: value.astype(np.float16) for name, value in felt.items() if value.size}
        truth = self.truth(eyes_open, mask)
        readings = Readings(
            senses,
            self.muscles.target,
            (self.muscles.capacity * (1 - self._weakness)).astype(np.float32),
            self.skin_precision.astype(np.float16),
            self.muscles.activity,
            self.skin.pain(forces, len(self.plan.limbs)).astype(np.float16),
            strain,
            self._treat(truth),
        )
        return readings, truth

    def truth(self, eyes_open: bool = True, mask: Array | None = None) -> Truth:
        return self._onlooker.truth(self.data, self.touch, mask, eyes_open, self.handling.handled)

    def act(self, motor: Array, asleep: bool = False) -> bool:
        """Live one tick. If the physics blows up, return False and stay in the last pose, still."""
        self.carers.act(self, asleep)
        self.handling.prepare_tick()
        self.tick += 1
        is_sound = self._move(motor, asleep)
        if self.ageing and self.ageing.advance(self.tick, asleep, self.body.pace):
            self._grow()
        return is_sound

    def _move(self, motor: Array, asleep: bool) -> bool:
        before, muscles = self._physics.state(), self.muscles.state()
        while self.pending_warnings:
            self.on_warning(self.pending_warnings.pop(0))
        self.muscles.command(motor)
        if self.reflex:
            self.reflex.feel(self.touch.forces[:, 0])
        self._tense()
        self.rigging.prepare_tick()
        try:
            if self._physics.step(self.on_warning):
                self._wear(RESTORATION if asleep else 1.0)
                self._settle(aim=self.muscles.aim_follows_pose)
                return True
        except mujoco.FatalError as error:
            self.on_warning(str(error))
        self._physics.stay_still(before)
        self.muscles.restore(muscles | {"target": self.muscles.rest})
        self._settle()
        return False

    def state(self) -> Arrays:
        state = self.muscles.state() | {
            "physics": self._physics.state(),
            "skin_precision": self.skin_precision.copy(),
            "tick": np.array(self.tick),
        }
        for name, part in self._parts.items():
            state |= under(name, part.state())
        return state

    def restore(self, state: Arrays) -> None:
        if self.ageing:
            self.ageing.restore(within("ageing", state))
            if self.ageing.months != self.scene.age_months:
                self._rebuild()
        self._physics.restore(state["physics"])
        self._restraint.load()
        self.muscles.restore(state)
        self.skin_precision = state["skin_precision"].copy()
        # Release 0.1.0 stored no tick, and none of the parts.
        self.tick = int(state.get("tick", round(self.data.time / TICK_SECONDS)))
        for name, part in self._parts.items():
            part.restore(within(name, state))
        self._settle()

    def place_toy(self, toy: int, position: Array) -> None:
        """Put a toy of a built-in room there, at rest."""
        part = self.model.body(self.survey.toy_parts[toy])
        first, speed = self.model.jnt_qposadr[part.jntadr[0]], part.dofadr[0]
        self.data.qpos[first : first + 3] = position - part.pos
        self.data.qvel[speed : speed + 3] = 0
        self._settle()

    def move_in_from(self, old: "World") -> None:
        """Carry the body, and the toys that stay, over from another scene by joint name."""
        self.ageing, self.tick, self.lesions = old.ageing, old.tick, old.lesions
        self._rebuild()
        left = {f"toy:{name}" for name in self.rigging.take_over(old.rigging)}
        left |= {"pelvis"} if old.scene.lies_free and not self.scene.lies_free else set()
        self._physics.take_over(old._physics, left)
        self.skin_precision = old.skin_precision
        self.muscles.restore(old.muscles.state())
        if self.reflex and old.reflex:
            self.reflex.restore(old.reflex.state())
        self.handling.take_over(old.handling)
        self.carers.restore(old.carers.state())
        self._settle()
        self._arrange()

    @property
    def _parts(self) -> dict[str, Any]:
        parts = {"rigging": self.rigging, "handling": self.handling, "carers": self.carers}
        return parts | ({"ageing": self.ageing, "reflex": self.reflex} if self.ageing else {})

    def _rebuild(self) -> None:
        """At its age, in the pose of birth."""
        self._build(self.scene.at_age(self.ageing.months if self.ageing else None))
        self.impair(self.lesions)

    def _grow(self) -> None:
        sunk = self._sunk()
        self.restore(self.state())
        if self.scene.lies_free:
            # Otherwise the larger body would be thrown out of the floor.
            self.data.joint("pelvis").qpos[2] += max(self._sunk() - sunk, 0)
            self._settle()

    def _sunk(self) -> float:
        """Metres by which the body reaches into the room, where that is deepest."""
        things = self.survey.geom_thing[self.data.contact.geom]
        with_room = things.sum(1) == BODY + BACKGROUND
        return -float(self.data.contact.dist[with_room].min(initial=0))

    def _arrange(self) -> None:
        if self.carers.arranges or any(toy.is_immovable for toy in self.scene.toys):
            was_handled = self.handling.handled
            self.carers.arrange(self)
            self.handling.handled = was_handled
            self.rigging.prepare_tick()
            self._settle()

    @property
    def _modulated(self) -> bool:
        return self.function.body_function == "modulate"

    def _wear(self, healing: float) -> None:
        if self.function.body_function == "off":
            self.muscles.capacity = np.ones_like(self.muscles.capacity)
            self.skin_precision = np.ones_like(self.skin_precision)
        else:
            self.muscles.tire(self.data, healing)
            pressure = self.touch.forces[:, 0]
            self.skin_precision = skin_function.worn(self.skin_precision, pressure, healing)

    def _tense(self, aim: bool = True) -> None:
        if aim:
            lesion = self.lesions.palmar_reflex
            self.muscles.aim(self.data, self.reflex.closing(lesion) if self.reflex else None)
        capacity = self.muscles.capacity if self._modulated else 1.0
        self.muscles.limit(capacity * (1 - self._weakness))

    def _settle(self, aim: bool = True) -> None:
        """Derive all that is sensed from the saved state alone, so that a restore is exact."""
        self._tense(aim)
        self._physics.forward(self.pending_warnings.append)
        self.touch = self.skin.feel(self.data)

    def _treat(self, truth: Truth) -> float:
        if self.goal is None:
            return 0.0
        touches = True in truth.limb_touching[:, self.goal].tolist()
        return 0.25 * touches + 0.05 * float(truth.looking[self.goal])


def _choose_goal(goal: str | None, toys: list[str]) -> int | None:
    if goal is None or goal.lower() == "none":
        return toys.index("ball") if goal is None and "ball" in toys else None
    if goal not in toys:
        raise ValueError(f"unknown goal toy {goal!r}; choose from {', '.join([*toys, 'none'])}")
    return toys.index(goal)
