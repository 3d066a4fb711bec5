"""What is really so. It serves scoring and pictures, and no learner may import it."""

from dataclasses import dataclass

from uema.agent.common.readings import Array


@dataclass(frozen=True)
class Truth:
    #: The object at each pixel of the left eye: 0 background, 1 body, then toys. None if blind.
    mask: Array | None
    #: (limb end, 3), (toy, 3) and (2, 3): world positions in metres; gaze is origin and direction.
    hands: Array
    toys: Array
    gaze: Array
    #: Whether each toy touches the body.
    touching: Array
    #: MuJoCo's `qpos`.
    pose: Array
