"""What is really so. It serves scoring and pictures, and no learner may import it."""

from dataclasses import dataclass

from uema.agent.common.readings import Array

#: Radians from the line of sight within which a toy counts as looked at.
LOOKING_ANGLE = 0.3


@dataclass(frozen=True)
class Truth:
    """One tick as an onlooker sees it. Toys are in the order of the scene's `survey.toys`."""

    #: The object at each pixel of the left eye: 0 background, 1 body, then toys. None if blind.
    mask: Array | None
    #: (limb end, 3), (toy, 3) and (2, 3): world positions in metres; gaze is origin and direction.
    #: A toy that has been put away is at NaN.
    hands: Array
    toys: Array
    gaze: Array
    #: (limb, toy): whether that limb presses on that toy.
    limb_touching: Array
    #: (toy,): whether the eyes are open, and the toy is within `LOOKING_ANGLE` of the gaze.
    looking: Array
    #: MuJoCo's `qpos`.
    pose: Array
    #: The upward part of the way that the chest faces: 1 on the back, -1 on the front, or NaN.
    chest_up: float
    #: Whether a carer moved the infant or a toy since the tick before.
    handled: bool
    #: (limb, toy): whether that limb's palm presses on that toy, and whether its hand grips it.
    palm_touching: Array
    gripping: Array

    @property
    def touching(self) -> Array:
        """(toy,): whether each toy touches the body."""
        touching: Array = self.limb_touching.sum(0) > 0
        return touching
