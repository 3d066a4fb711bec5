"""The body as a Gymnasium environment: `gymnasium.make("uema.agent.body.gym:Infant-v0")`."""

import os
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pydantic import Field

from uema.agent.body.model_file import freeze
from uema.agent.body.portrait import ExternalCamera
from uema.agent.body.setting_up import new_world
from uema.agent.body.truth import Truth
from uema.agent.body.world import World
from uema.agent.body_model.wellness import habituated, wellness
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, clipped
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.goals.settings import WellnessSettings
from uema.agent.scene_settings import defaults_at_birth
from uema.agent.settings import (
    OLDEST_MONTHS,
    YOUNGEST_MONTHS,
    BodySettings,
    ComponentSettings,
    LesionSettings,
    SceneSettings,
    Settings,
)

Table = dict[str, Any]
#: A reset puts the scene's clock anywhere in this many seconds, and with it drift and light.
_CLOCK_SECONDS = 600.0
#: The usual convolutional network of reinforcement learning needs at least 36 pixels.
EYE_PIXELS = 64
_HABITUATION = WellnessSettings().habituation
SENSE_LESIONS = ("vision", "touch", "proprioception", "vestibular")
_BODY_LESIONS = (*SENSE_LESIONS, "weaken", "hold", "weight", "palmar_reflex")
#: The largest reading.
LARGEST = float(np.finfo(np.float16).max)


class ResetOptions(Settings):
    """The age of the body, and the minute of a life whose toys have arrived."""

    age_months: float | None = Field(default=None, ge=YOUNGEST_MONTHS, le=OLDEST_MONTHS)
    minutes: float = Field(default=0, ge=0, le=1e6)


class InfantEnv(gymnasium.Env[Any, Array]):
    """Observations, commands and reward are a life's. No episode ends unless the physics fails."""

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": ["rgb_array"],
        "render_fps": round(1 / TICK_SECONDS),
    }

    def __init__(
        self,
        body: Table | None = None,
        scene: Table | None = None,
        lesions: Table | None = None,
        render_mode: str | None = None,
        *,
        components: Table | None = None,
        world: World | None = None,
    ) -> None:
        """Each table holds the settings of its group, as in a config file. A `world` that is
        already built takes the place of `body`, `scene` and `components`."""
        if world and (body or scene or components):
            raise ValueError("give a world, or a body and a scene, and not both")
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose rgb_array")
        impaired = LesionSettings(**lesions or {})
        for name in impaired.model_dump(exclude_defaults=True, exclude={"limb", *_BODY_LESIONS}):
            raise ValueError(
                f"lesions.{name} cannot take effect in an environment, which has no mind and no "
                f"schedule; choose from {', '.join(_BODY_LESIONS)}"
            )
        self.world = world or self._built(body or {}, scene or {}, components or {})
        self.world.check(impaired)
        self.world.impair(impaired)
        self.render_mode, self._birth, self._months = (
            render_mode,
            self.world.state(),
            self.world.age_months,
        )
        self._camera: ExternalCamera | None = None
        self._usual = 0.0
        self.action_space = spaces.Box(-1, 1, (len(self.world.plan.motors),), np.float32)
        self.observation_space = spaces.Dict(
            {name: _space(array) for name, array in self._sense()[0].items()}
        )

    def reset(
        self, *, seed: int | None = None, options: Table | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin(ResetOptions(**options or {}))
        observation, _, _, info = self._observe()
        return observation, info

    def step(self, action: Array) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        command = np.asarray(action, np.float32)
        if command.shape != self.action_space.shape or not np.isfinite(command).all():
            raise ValueError(f"an action is {len(self.world.plan.motors)} finite numbers")
        sound = self.world.act(clipped(command, 1))
        observation, reward, is_over, info = self._observe()
        return observation, reward, is_over, not sound, info

    def render(self) -> Any:
        if not self.render_mode:
            return None
        self._camera = self._camera or ExternalCamera(self.world)
        return self._camera.picture(self.world.data.qpos, 480, 304)

    def _built(self, body: Table, scene: Table, components: Table) -> World:
        model = body.get("model", "mimo")
        if isinstance(model, os.PathLike):
            model = str(Path(model).expanduser().absolute())
        groups: dict[str, Table] = {"body": {"eye_pixels": EYE_PIXELS}, "scene": {}, "mind": {}}
        for key, value in self._defaults(scene.get("name"), model != "mimo").items():
            group, name = key.split(".")
            groups[group][name] = value
        built = BodySettings.model_validate(groups["body"] | body | {"model": model})
        if built.months_per_hour:
            raise ValueError(
                "body.months_per_hour cannot take effect in an environment, since a body grows "
                'in its sleep; give an age to a reset, as in options={"age_months": 9}'
            )
        room, plugged = SceneSettings(**groups["scene"] | scene), ComponentSettings(**components)
        frozen = None if built.model == "mimo" else freeze(Path(built.model).expanduser())
        return new_world(built, room, frozen, plugged)

    def _defaults(self, scene: str | None, from_file: bool) -> Table:
        """By dotted key. This id has always stood for the nursery, whatever a life's default is."""
        return defaults_at_birth(scene or SceneSettings().name, from_file)

    def _begin(self, options: ResetOptions) -> None:
        world, clock = self.world, self.np_random.uniform(0, _CLOCK_SECONDS)
        if options.age_months and not world.ageing:
            raise ValueError("age_months needs a body that was made with body.age_months")
        if world.ageing or world.carers.arranges:
            months, tick = options.age_months or self._months, options.minutes * 60 / TICK_SECONDS
            world.skin_precision = np.ones_like(world.skin_precision)
            world.begin(months, round(tick), RandomStreams(int(self.np_random.integers(2**31))))
        else:
            world.restore(self._birth)
        world.data.time, self._usual = clock, 0.0

    def _observe(self) -> tuple[Any, float, bool, dict[str, Any]]:
        """The observation, the reward, whether the episode has ended, and the `info`."""
        observation, reward, truth, info = self._sense()
        return observation, reward, False, info | true_info(truth)

    def _sense(self) -> tuple[Arrays, float, Truth, dict[str, Any]]:
        readings, truth = self.world.sense()
        well = wellness(readings)
        ease, self._usual = habituated(self._usual, well, _HABITUATION)
        # Bytes are images, and depth gains the channel axis by which learners know one.
        observation = {
            name: np.atleast_3d(array) if array.dtype == np.uint8 else array.astype(np.float32)
            for name, array in (readings.by_column() | {"pain": readings.pain}).items()
        }
        return observation, ease + readings.treat, truth, {"wellness": well}


def true_info(truth: Truth) -> dict[str, Any]:
    """Without NaN, which Gymnasium's checker takes for a difference between equal steps."""
    toys = np.nan_to_num(truth.toys, nan=np.inf)
    info = {"truth_hands": truth.hands, "truth_toys": toys, "truth_handled": truth.handled}
    return info | ({} if np.isnan(truth.chest_up) else {"truth_chest_up": truth.chest_up})


def _space(example: Array) -> spaces.Box:
    if example.dtype == np.uint8:
        return spaces.Box(0, 255, example.shape, np.uint8)
    return spaces.Box(-LARGEST, LARGEST, example.shape, np.float32)


gymnasium.register("Infant-v0", f"{__name__}:InfantEnv")
for _task, _seconds in {"Reach": 3, "Grasp": 6, "Roll": 8}.items():
    gymnasium.register(
        f"Infant{_task}-v0",
        f"{__package__}.gym_tasks:{_task}Env",
        max_episode_steps=round(_seconds / TICK_SECONDS),
    )
