"""The measurements of MIMo, an 18-month-old infant.

They are taken from the model by Dominik Mattern, Francisco Lopez, Markus Ernst and Arthur Aubret
(github.com/trieschlab/MIMo). Lengths are metres, masses kilograms, angles degrees and torques
newton-metres. A segment's frame has x forward, y to the left and z up. Paired segments are given
for the left side only.
"""

from dataclasses import dataclass
from typing import Literal

MONTHS = 18.0

Vector = tuple[float, float, float]
ORIGIN: Vector = (0, 0, 0)
X: Vector = (1, 0, 0)
Y: Vector = (0, 1, 0)
Z: Vector = (0, 0, 1)
BACK: Vector = (-1, 0, 0)
RIGHT: Vector = (0, -1, 0)
DOWN: Vector = (0, 0, -1)

SKIN_FRICTION: Vector = (1, 0.005, 0.0002)
SOLE_FRICTION: Vector = (2, 0.02, 0.01)
GRIP_FRICTION: Vector = (5, 0.02, 0.01)


@dataclass(frozen=True)
class Solid:
    """One geom of a segment, in that segment's frame: metres and kilograms."""

    shape: Literal["sphere", "capsule", "cylinder", "box"]
    half_sizes: tuple[float, ...]
    mass: float
    centre: Vector = ORIGIN
    along: Vector = Z
    friction: Vector = SKIN_FRICTION


@dataclass(frozen=True)
class Hinge:
    """One axis of a joint, with its range, its passive tissue and its strength."""

    name: str
    axis: Vector
    span: tuple[float, float]
    #: Stiffness, damping, dry friction and armature.
    tissue: tuple[float, float, float, float]
    #: The strongest torque each way; None where a linkage drives the hinge.
    torque: tuple[float, float] | None
    pivot: Vector = ORIGIN
    slack: float = 0


@dataclass(frozen=True)
class Segment:
    """One rigid part of the infant, `offset` metres from its parent."""

    name: str
    parent: str | None
    offset: Vector
    solids: tuple[Solid, ...]
    hinges: tuple[Hinge, ...] = ()
    roll: float = 0
    #: MIMo's wrists are both set off toward the same side, so their offsets are not reflected.
    reflects_offsets: bool = True


# fmt: off
_SPINE: Vector = (0, 0, -0.05)
_ANKLE: Vector = (0, 0, 0.015)

MIDLINE = (
    Segment("pelvis", None, ORIGIN, (Solid("capsule", (.048, .043), 1.1584, (-.002, 0, .005), Y),)),
    Segment("belly", "pelvis", (.002, 0, .076),
        (Solid("capsule", (.053, .035), 1.3245, (.005, 0, -.008), Y),),
        (Hinge("waist_lean", X, (-14, 14), (3.38, .77, .049, .01), (-7.25, 7.25), _SPINE),
         Hinge("waist_twist", Z, (-18, 18), (1.45, .29, .018, .01), (-3.63, 3.63), _SPINE),
         Hinge("waist_bend", Y, (-17, 30.5), (2.2, .84, .04, .01), (-10.58, 8.094), _SPINE))),
    Segment("chest", "belly", (-.002, 0, .091),
        (Solid("capsule", (.052, .035), 1.0882, (.007, 0, -.032), Y),
         Solid("capsule", (.048, .039), .9499, (.004, 0, .03), Y),
         Solid("capsule", (.041, .047), .7217, (0, 0, .09), Y)),
        (Hinge("chest_lean", X, (-27, 27), (1.69, .38, .024, .01), None, _SPINE),
         Hinge("chest_twist", Z, (-18, 18), (1.45, .29, .018, .01), None, _SPINE),
         Hinge("chest_bend", Y, (-17, 30.5), (2.2, .84, .04, .01), None, _SPINE))),
    Segment("head", "chest", (0, 0, .135),
        (Solid("sphere", (.0735,), 1.7748, (.01, 0, .0735)),),
        (Hinge("neck_turn", Z, (-111, 111), (.23, .29, .018, .005), (-1.8, 1.8)),
         Hinge("neck_nod", Y, (-70, 81), (.45, .53, .018, .005), (-3.3, 1.815), (0, 0, .0123)),
         Hinge("neck_tilt", X, (-70, 70), (.37, .29, .018, .005), (-1.8, 1.8), (0, 0, .0245)))),
)

EYE = (
    Segment("eye", "head", (.07, .0245, .067375),
        (Solid("sphere", (.01125,), .006275),),
        (Hinge("eye_pan", Z, (-45, 45), (65e-5, 42e-5, 54e-6, 2e-4), (-.0054, .0054)),
         Hinge("eye_lift", RIGHT, (-47, 33), (65e-5, 42e-5, 54e-6, 2e-4), (-.0054, .0054)),
         Hinge("eye_roll", BACK, (-8, 8), (267e-5, 42e-5, 37e-6, 2e-4), (-.0037, .0037)))),
)

ARM = (
    Segment("arm", "chest", (-.005, .105, .093),
        (Solid("capsule", (.024, .0536), .2684, (0, 0, .0536)),),
        (Hinge("shoulder_swing", (0, 1, 4), (-28, 118), (.09, .05, .0009, .004), (-1.8, 1.8),
               (0, .024, 0)),
         Hinge("shoulder_raise", X, (-84, 183), (.11, .1, .0014, .004), (-2.75, 4)),
         Hinge("shoulder_twist", Z, (-99, 67), (.12, .07, .0008, .004), (-2.5, 1.6))),
        roll=-170),
    Segment("forearm", "arm", (0, 0, .1076),
        (Solid("capsule", (.023, .037), .1853, (0, 0, .037)),),
        (Hinge("elbow", RIGHT, (-146, 5), (.13, .11, .03, .002), (-3.6, 2.988), slack=-20),)),
    Segment("hand", "forearm", (0, -.007, .087),
        (Solid("box", (.0281, .01, .0208), .04315, (.005, 0, .0208)),
         Solid("cylinder", (.0102, .0278), .01602, (.005, 0, .0416), X)),
        (Hinge("wrist_twist", Z, (-90, 90), (.22, .03, .007, .001), (-.7, .7), (0, .007, 0), -20),
         Hinge("wrist_flex", X, (-92, 86), (.33, .11, .007, .001), (-1.24, .7068)),
         Hinge("wrist_wave", Y, (-53, 48), (.38, .11, .007, .001), (-.8265, .95))),
        reflects_offsets=False),
    Segment("fingers", "hand", (0, 0, .0416),
        (Solid("box", (.0228, .01, .0207), .03494, (0, 0, .0207), Z, GRIP_FRICTION),
         Solid("cylinder", (.0102, .023), .01323, (0, 0, .0414), X, GRIP_FRICTION)),
        (Hinge("knuckles", X, (-160, 8), (.017, .018, .0023, 1e-4), (-.69, .2277), slack=-40),)),
)

LEG = (
    Segment("leg", "pelvis", (.005, .051, -.007),
        (Solid("capsule", (.037, .0625), .7998, (0, 0, -.0645)),),
        (Hinge("hip_flex", Y, (-133, 20), (1.72, 1.27, .08, .005), (-8, 8), slack=-10),
         Hinge("hip_spread", BACK, (-51, 17), (3.51, 1.99, .062, .005), (-6.24, 6.24)),
         Hinge("hip_twist", Z, (-32, 41), (2.16, .75, .027, .005), (-2.655, 3.54)))),
    Segment("shin", "leg", (0, 0, -.135),
        (Solid("capsule", (.029, .044), .3341, (0, 0, -.044)),
         Solid("capsule", (.021, .028), .116, (0, 0, -.134))),
        (Hinge("knee", RIGHT, (-145, 4), (1.63, .53, .065, .003), (-6.5, 10), slack=-30),)),
    Segment("foot", "shin", (0, 0, -.177),
        (Solid("cylinder", (.0249, .0099), .03219, (-.016, 0, 0)),
         Solid("box", (.035, .025, .01), .0585, (.019, 0, 0), Z, SOLE_FRICTION),
         Solid("cylinder", (.0099, .0248), .01268, (.054, 0, 0), Y, SOLE_FRICTION)),
        (Hinge("ankle_flex", RIGHT, (-63, 32), (1.29, .6, .019, .003), (-3.78, 1.89), _ANKLE, -10),
         Hinge("ankle_roll", BACK, (-33, 31), (.96, .37, .011, .0025), (-1.0556, 1.16), _ANKLE),
         Hinge("ankle_twist", DOWN, (-20, 30), (1.15, .38, .012, .002), (-1.2, 1.2), _ANKLE))),
    Segment("toes", "foot", (.054, 0, 0),
        (Solid("box", (.007, .0249, .0099), .01084, (.007, 0, 0), Z, SOLE_FRICTION),
         Solid("cylinder", (.01, .025), .01226, (.014, 0, 0), Y, SOLE_FRICTION)),
        (Hinge("toe_curl", RIGHT, (-60, 80), (.106, .04, .005, 5e-4), (-.33, .099)),)),
)
# fmt: on

#: Two hinges, the weight of the second, and the bound in radians on their weighted sum. The spine's
#: two levels move as one, and the neck cannot reach two extremes at once.
LINKAGES = (
    ("waist_bend", "chest_bend", -1.0, 0.01),
    ("waist_twist", "chest_twist", -1.0, 0.01),
    ("waist_lean", "chest_lean", -0.5, 0.01),
    *(
        (first, second, sign, 2.1)
        for first, second in (
            ("neck_turn", "neck_tilt"),
            ("neck_nod", "neck_tilt"),
            ("neck_turn", "neck_nod"),
        )
        for sign in (1.0, -1.0)
    ),
)

PUPIL: Vector = (0.01125, 0, 0)
INNER_EAR: Vector = (0.01, 0, 0.0735)
