"""The body as a Gymnasium environment: `gymnasium.make("uema.agent.body.gym:Infant-v0")`."""

import os
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

from uema.agent.body.model_file import freeze
from uema.agent.body.portrait import ExternalCamera
from uema.agent.body.setting_up import new_world
from uema.agent.body.world import World
from uema.agent.body_model.wellness import habituated, wellness
from uema.agent.common.readings import Array, Arrays, clipped
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.goals.settings import WellnessSettings
from uema.agent.settings import BodySettings, LesionSettings, SceneSettings

#: A reset puts the scene's clock anywhere in this many seconds, and with it drift and light.
_CLOCK_SECONDS = 600.0
#: The usual convolutional network of reinforcement learning needs at least 36 pixels.
EYE_PIXELS = 64
_HABITUATION = WellnessSettings().habituation
_BODY_LESIONS = ("vision", "touch", "proprioception", "vestibular", "weaken", "hold", "weight")


class InfantEnv(gymnasium.Env[Arrays, Array]):
    """Observations, commands and reward are a life's. No episode ends unless the physics fails."""

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": ["rgb_array"],
        "render_fps": round(1 / TICK_SECONDS),
    }

    def __init__(
        self,
        body: dict[str, Any] | None = None,
        scene: dict[str, Any] | None = None,
        lesions: dict[str, Any] | None = None,
        render_mode: str | None = None,
        *,
        world: World | None = None,
    ) -> None:
        """Each table holds the settings of its group, as in a config file. A `world` that is
        already built takes the place of `body` and `scene`."""
        if world and (body or scene):
            raise ValueError("give a world, or a body and a scene, and not both")
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"unknown render_mode {render_mode!r}; choose rgb_array")
        body = {"model": "mimo", "eye_pixels": EYE_PIXELS} | (body or {})
        if isinstance(body["model"], os.PathLike):
            body["model"] = str(Path(body["model"]).expanduser().absolute())
        built, room = BodySettings.model_validate(body), SceneSettings(**scene or {})
        impaired = LesionSettings(**lesions or {})
        for name in impaired.model_dump(exclude_defaults=True, exclude={"limb", *_BODY_LESIONS}):
            raise ValueError(
                f"lesions.{name} cannot take effect in an environment, which has no mind and no "
                f"schedule; choose from {', '.join(_BODY_LESIONS)}"
            )
        model = None if built.model == "mimo" else freeze(Path(built.model).expanduser())
        self.world = world or new_world(built, room, model)
        self.world.check(impaired)
        self.world.impair(impaired)
        self.render_mode, self._birth = render_mode, self.world.state()
        self._portraitist, self._usual = ExternalCamera(self.world), 0.0
        self.action_space = spaces.Box(-1, 1, (len(self.world.plan.motors),), np.float32)
        self.observation_space = spaces.Dict(  # type: ignore[assignment]
            {name: _space(array) for name, array in self._observe()[0].items()}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        self.world.restore(self._birth)
        self.world.data.time, self._usual = self.np_random.uniform(0, _CLOCK_SECONDS), 0.0
        observation, _, info = self._observe()
        return observation, info

    def step(self, action: Array) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        command = np.asarray(action, np.float32)
        if command.shape != self.action_space.shape or not np.isfinite(command).all():
            raise ValueError(f"an action is {len(self.world.plan.motors)} finite numbers")
        sound = self.world.act(clipped(command, 1))
        observation, reward, info = self._observe()
        return observation, reward, False, not sound, info

    def render(self) -> Any:
        return (
            self._portraitist.picture(self.world.data.qpos, 480, 304) if self.render_mode else None
        )

    def _observe(self) -> tuple[Arrays, float, dict[str, Any]]:
        readings, truth = self.world.sense()
        well = wellness(readings)
        ease, self._usual = habituated(self._usual, well, _HABITUATION)
        # Bytes are images, and depth gains the channel axis by which learners know one.
        observation = {
            name: np.atleast_3d(array) if array.dtype == np.uint8 else array.astype(np.float32)
            for name, array in (readings.by_column() | {"pain": readings.pain}).items()
        }
        info = {"wellness": well, "truth_hands": truth.hands, "truth_toys": truth.toys}
        return observation, ease + readings.treat, info


def _space(example: Array) -> spaces.Box:
    if example.dtype == np.uint8:
        return spaces.Box(0, 255, example.shape, np.uint8)
    largest = float(np.finfo(np.float16).max)
    return spaces.Box(-largest, largest, example.shape, np.float32)


gymnasium.register("Infant-v0", f"{__name__}:InfantEnv")
