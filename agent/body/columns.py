"""What the clock, the body and an onlooker record. Imports neither torch nor mujoco."""

from uema.agent.body.truth import LOOKING_ANGLE
from uema.agent.common.columns import Column, Columns
from uema.agent.common.readings import FARTHEST, NEAREST, TOUCH_UNIT
from uema.agent.common.vocabulary import STAGES

#: The codes of `truth_mask`. The toys follow.
THINGS = ("background", "body")
#: The code in `truth_slot_thing` of a slot that holds no pixel.
NO_PIXEL = -1
IMAGE = ("height", "width")


def _eye(side: str) -> Columns:
    depth = (
        f"The distance at each pixel of the {side} eye, on a log scale from {NEAREST:g} m to "
        f"{FARTHEST:g} m; 0 is no sight"
    )
    return {
        f"eye_{side}": Column(
            f"The {side} eye's picture, from 0 to 255; 0 in sleep", (*IMAGE, "colour"), "uint8"
        ),
        f"depth_{side}": Column(depth, IMAGE, "uint8"),
    }


def added_sense(column: str) -> Column:
    """The column of a sense that a package adds."""
    return Column("The readings of an added sense", (f"{column}_reading",), "float16")


SENSES = {
    **_eye("left"),
    **_eye("right"),
    "touch": Column(
        f"The force F at each skin site, as sign(F) log(1 + abs(F) / {TOUCH_UNIT:g} N)",
        ("skin_site", "force"),
        "float16",
    ),
    "proprioception": Column(
        "Each joint's position, from -1 to 1 over its range; and its speed in half ranges a second "
        "and its torque in N m, both as sign(x) log(1 + abs(x))",
        ("joint", "joint_reading"),
        "float16",
    ),
    "vestibular": Column(
        "The head's acceleration and rate of turn",
        ("balance_reading",),
        "float16",
        "m s-2 (acceleration), rad s-1 (turn)",
    ),
    "parts": Column(
        "Each part's position, x axis and z axis, in the frame of the body's root, or of the world "
        "if that root is not free",
        ("part", "pose_reading"),
        "float16",
        "m (position), 1 (axes)",
    ),
    "pose": Column("Where each motor is, from -1 to 1 over its range", ("actuator",), "float16"),
    "executed": Column("The command that each motor last carried out", ("actuator",), "float16"),
}

CLOCK = {
    "tick": Column("The number of ticks lived before this one", (), "int64", "tick"),
    "stage": Column("The stage of development", (), "uint8", meanings=STAGES),
    "asleep": Column("Whether it is asleep", (), "bool"),
}

CONDITION = {
    "target": Column(
        "Where each motor was told to be, from -1 to 1 over its range", ("actuator",), "float16"
    ),
    "capacity": Column("The share of its strength that each motor has left", ("actuator",)),
    "skin_precision": Column("Each skin site's precision, from 0 to 1", ("skin_site",), "float16"),
    "strain": Column("The share of joints that press on their limits"),
    "activity": Column("The mean size of commands over about a second"),
    "pain": Column(
        "Each limb's pain: 0 until one skin site bears the body's weight, and 1 at twice that",
        ("limb",),
        "float16",
    ),
}

TRUTH = {
    "truth_mask": Column(
        "The thing at each pixel of the left eye: 0 background, 1 body, and 2 + a toy's index; 0 "
        "in sleep",
        IMAGE,
        "uint8",
        export="masks",
    ),
    "truth_hands": Column(
        "Where each limb's end is in the world", ("limb_end", "xyz"), unit="m", export="truth"
    ),
    "truth_toys": Column(
        "Where each toy is in the world; NaN while it is not in the scene",
        ("toy", "xyz"),
        unit="m",
        export="truth",
    ),
    "truth_gaze": Column(
        "Where the left eye is in the world, and its line of sight",
        ("origin_and_direction", "xyz"),
        unit="m (origin), 1 (direction)",
        export="truth",
    ),
    "truth_pose": Column(
        "MuJoCo's `qpos`, in the order of that tick's scene, and then NaN",
        ("coordinate",),
        unit="rad (hinges), m (slides), 1 (quaternions)",
        export="truth",
    ),
}

#: These follow from the others, so a row's checksum leaves them out.
OBSERVED = {
    "age_months": Column(
        "The age that the body has grown to; 18 for `mimo` without an age, and NaN for a body file",
        unit="month",
    ),
    "truth_chest_up": Column(
        "The upward part of the way that the chest faces: 1 on the back and -1 on the front; NaN "
        "in a body with no part called `chest` or `upper_body`",
        export="truth",
    ),
    "truth_handled": Column(
        "Whether a carer has moved the infant or a toy since the tick before",
        dtype="bool",
        export="truth",
    ),
    "truth_touching": Column(
        "Whether each limb presses on each toy", ("limb", "toy"), "bool", export="truth"
    ),
    "truth_looking": Column(
        f"Whether the eyes are open, and each toy's centre is within {LOOKING_ANGLE:g} rad of the "
        "left eye's line of sight, hidden or not",
        ("toy",),
        "bool",
        export="truth",
    ),
    "truth_slot_thing": Column(
        f"The thing that has most of each slot's pixels, coded as in `truth_mask`; {NO_PIXEL} if "
        "the slot holds no pixel",
        ("slot",),
        "int16",
        export="truth",
    ),
}
