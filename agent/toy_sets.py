"""The toys of each built-in scene. Imports neither torch nor mujoco."""

from typing import Any

from uema.agent.toy_settings import Toy

RED, GREEN, BLUE = (0.9, 0.12, 0.12), (0.15, 0.75, 0.2), (0.15, 0.3, 0.95)
YELLOW, PURPLE, TEAL = (0.95, 0.88, 0.1), (0.7, 0.15, 0.8), (0.1, 0.8, 0.8)
ORANGE, PINK, LIME, BROWN = (1, 0.45, 0.02), (1, 0.3, 0.6), (0.6, 0.95, 0.1), (0.35, 0.18, 0.08)

# fmt: off
#: No period is a multiple of another, so the toys meet at ever new places.
_TOYBOX: tuple[tuple[str, Any, float, Any, float], ...] = (
    ("ball", "sphere", 0.08, "dots", 21.1),
    ("cube", "box", 0.08, "checks", 24.7),
    ("drum", "cylinder", 0.08, "stripes", 29.3),
    ("pill", "capsule", 0.08, "waves", 18.9),
    ("brick", "block", 0.125, "rings", 33.7),
)
TOYS = {
    "nursery": (
        Toy(name="ball", position=(0.075, -0.06, 0.335), colour=RED),
        Toy(name="burr", position=(0.04, 0.15, 0.29), colour=GREEN, shape="box", size=0.035,
            prickly=True, swing_seconds=0.45, damping=0.7),
        Toy(name="bell", position=(-0.03, 0.075, 0.325), colour=BLUE, shape="cylinder",
            motion="tethered", travel=(0, 0.05, 0), swing_seconds=0.4, damping=0.9),
        Toy(name="bird", position=(-0.025, -0.065, 0.32), colour=YELLOW, shape="capsule",
            motion="drifting", travel=(0, 0.045, 0), drift_seconds=2.7),
    ),
    "den": (
        Toy(name="ball", position=(-0.03, 0.075, 0.325), colour=RED, shape="box", size=0.04,
            motion="drifting", travel=(0.03, 0.04, 0), drift_seconds=1.9),
        Toy(name="bird", position=(0.08, 0.07, 0.33), colour=YELLOW, swing_seconds=0.9,
            damping=0.2),
        Toy(name="plum", position=(0.04, -0.15, 0.29), colour=PURPLE, shape="cylinder", size=0.035,
            prickly=True, swing_seconds=0.45, damping=0.7),
        Toy(name="fish", position=(-0.02, -0.07, 0.33), colour=TEAL, shape="capsule",
            motion="tethered", tied_to="right_foot", travel=(0.05, 0, 0), swing_seconds=0.4,
            damping=0.9),
    ),
    "playroom": (
        Toy(name="ball", position=(0.075, -0.06, 0.335), colour=RED),
        Toy(name="burr", position=(0.04, 0.15, 0.29), colour=GREEN, second_colour=PURPLE,
            shape="box", size=0.035, prickly=True, swing_seconds=0.45, damping=0.7),
        Toy(name="twin", position=(-0.025, 0.0, 0.37), colour=RED, size=0.046,
            motion="drifting", travel=(0, 0.12, 0), drift_seconds=5.3),
        Toy(name="bird", position=(-0.015, 0.0, 0.285), colour=YELLOW, shape="capsule", size=0.03,
            motion="drifting", travel=(0, -0.07, 0), drift_seconds=3.7),
        Toy(name="bell", position=(0.085, 0.05, 0.38), colour=BLUE, shape="cylinder",
            motion="tethered", travel=(0, 0, 0.05), swing_seconds=0.4, damping=0.9),
    ),
    "crib": (
        Toy(name="ball", position=(0.035, -0.02, 0.335), colour=RED, size=0.025, mass=0.02,
            scatter=0.04),
        Toy(name="burr", position=(0.1, 0.2, 0.3), colour=GREEN, shape="box", size=0.022,
            mass=0.02, prickly=True, swing_seconds=0.45, damping=0.7, scatter=0.03),
        Toy(name="bell", position=(0.17, 0.07, 0.44), colour=BLUE, shape="cylinder", size=0.028,
            motion="tethered", swing_seconds=0.4, damping=0.9, scatter=0.04),
        Toy(name="bird", position=(-0.05, -0.13, 0.42), colour=YELLOW, shape="capsule", size=0.028,
            motion="drifting", travel=(0, 0.045, 0), drift_seconds=2.7, scatter=0.04),
        Toy(name="rattle", position=(0.02, -0.12, 0.255), colour=PURPLE, shape="rattle", size=0.045,
            mass=0.015, friction=1.5, swing_seconds=1, scatter=0.025),
        Toy(name="ring", position=(0.02, 0.12, 0.255), colour=TEAL, shape="ring", size=0.032,
            mass=0.015, friction=1.5, swing_seconds=1, scatter=0.025),
        Toy(name="block", position=(0.08, 0.27, 0), colour=ORANGE, shape="block", size=0.026,
            mass=0.012, friction=1.5, motion="loose", scatter=0.04),
        Toy(name="peg", position=(0.08, -0.27, 0), colour=PINK, shape="skittle", size=0.045,
            mass=0.012, friction=1.5, motion="loose", scatter=0.04, arrives_minutes=25),
        Toy(name="stick", position=(0.14, -0.2, 0.24), colour=LIME, shape="rod", size=0.055,
            mass=0.015, friction=1.5, swing_seconds=1, scatter=0.025, arrives_minutes=70),
        Toy(name="shaker", position=(0.18, 0.27, 0), colour=BROWN, shape="skittle", size=0.055,
            mass=0.02, friction=1.5, motion="loose", scatter=0.04, arrives_minutes=130),
    ),
    "toybox": (
        *(
            Toy(name=name, shape=shape, size=size, pattern=pattern, repeats=2, colour=YELLOW,
                second_colour=BLUE, position=(0.03, 0.03, 0.65), scatter=0.09, motion="drifting",
                travel=(0, 0.45, 0), drift_seconds=seconds)
            for name, shape, size, pattern, seconds in _TOYBOX
        ),
        Toy(name="screen", shape="flat", width=0.18, height=0.18, pattern="checks", repeats=2,
            colour=YELLOW, second_colour=BLUE, position=(0.03, 0.04, 0.44), scatter=0.04,
            motion="fixed"),
    ),
}
# fmt: on
