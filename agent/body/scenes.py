"""A compiled model with what it takes to run it: the built-in rooms, or a user's MJCF."""

import math
from dataclasses import dataclass, field

import mujoco
import numpy as np

from uema.agent.body.mimo import SHAPES, build_mimo
from uema.agent.common.readings import Array
from uema.agent.scene_settings import SceneSettings, Toy

#: Degrees. Supine, with the hands held up in view and the knees drawn up.
RESTING_POSE = {
    "neck_nod": 12,
    "shoulder_swing": 74,
    "shoulder_raise": 75,
    "shoulder_twist": 0,
    "elbow": -42,
    "knuckles": -35,
    "hip_flex": -50,
    "hip_spread": -15,
    "knee": -60,
    "ankle_flex": -10,
}
#: A prickly toy presses as a smooth one would with this many times the force.
PRICKLE = 1500.0
#: Metres that a tether is stretched at rest, so that it follows its limb both ways.
TETHER_STRETCH = 0.15
#: Metres from a hand or foot to the toy that it holds, and from the floor to the mirror.
HANDLE, MIRROR_HEIGHT = 0.1, 0.42
#: The mirror's geom group, which nothing else is in.
MIRROR_GROUP = 2


@dataclass(frozen=True)
class Drift:
    """A force that takes a toy to and fro, and a little sideways at an unrelated rhythm."""

    dofs: slice
    force: Array
    seconds: float

    def at(self, time: float) -> Array:
        phase = 2 * np.pi * time / self.seconds
        x, y, z = self.force.tolist()
        on, aside = math.sin(phase), 0.25 * math.sin(phase * 0.618)
        return np.array([on * x + aside * y, on * y - aside * x, on * z])


@dataclass(frozen=True)
class Scene:
    """A compiled model, its `qpos` at birth, and what changes in it besides the physics."""

    model: mujoco.MjModel
    birth_pose: Array
    light_change: float = 0.0
    signals: bool = False
    mirror: bool = False
    drifts: tuple[Drift, ...] = ()
    #: By toy name, where the scene knows: its kind of motion, and how sharp it is.
    motions: dict[str, str] = field(default_factory=dict)
    sharpness: dict[str, float] = field(default_factory=dict)
    #: The rules that its eyes, limbs and motors are found by. For 1, see `version_1.py`.
    version: int = 1
    from_file: bool = False
    #: Of a file: which of `ctrl` and `act` its first keyframe gives, and the compiler's warnings.
    keyframe_gives: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def toy_name(body_name: str) -> str:
    return body_name.removeprefix("toy:")


def build_room(settings: SceneSettings, field_of_view: float) -> Scene:
    spec = build_mimo(field_of_view)
    pelvis = spec.body("pelvis")
    pelvis.pos, pelvis.alt.euler = (0.37, 0, 0.066), (0, -90, 0)
    # A pelvis without a joint would count as world, and collide with its own children.
    weld = spec.add_equality(
        type=mujoco.mjtEq.mjEQ_WELD,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        name1="pelvis",
        solref=(0.01, 1),
    )
    weld.data[:10] = 0  # No anchor or offset: it holds the pose that it is compiled in.
    plane = mujoco.mjtGeom.mjGEOM_PLANE
    spec.worldbody.add_geom(type=plane, size=(0, 0, 1), rgba=(0.55, 0.62, 0.7, 1))
    spec.worldbody.add_geom(
        type=plane, size=(0, 0, 1), pos=(0, 0, 1.5), zaxis=(0, 0, -1), rgba=(0.6, 0.62, 0.68, 1)
    )
    toys = settings.all_toys
    for toy in toys:
        _hang(spec, toy, settings.tether)
    if settings.mirror:
        frame = spec.worldbody.add_body(name="toy:mirror", pos=(0, 0, MIRROR_HEIGHT), mocap=True)
        frame.add_geom(
            name="mirror", type=plane, size=(0, 0, 1), zaxis=(0, 0, -1), rgba=(1, 1, 1, 0.1),
            group=MIRROR_GROUP, contype=0, conaffinity=0,
        )  # fmt: skip
    model = spec.compile()
    pose = _resting_pose(model)
    _hand_over(model, pose, [toy for toy in toys if toy.motion == "held"])
    _tighten_tethers(model, pose)
    drifts = []
    for toy in toys:
        if toy.motion == "drifting":
            first = int(model.body(f"toy:{toy.name}").dofadr[0])
            force = _stiffness(toy) * np.array(toy.travel)
            drifts.append(Drift(slice(first, first + 3), force, toy.drift_seconds))
    usual_light = float(settings.name == "playroom")
    return Scene(
        model,
        pose,
        usual_light if settings.light_change is None else settings.light_change,
        settings.signals,
        settings.mirror,
        tuple(drifts),
        {toy.name: toy.motion for toy in toys},
        {toy.name: PRICKLE for toy in toys if toy.prickly},
    )


def _stiffness(toy: Toy) -> float:
    return float(toy.mass * (2 * np.pi / toy.swing_seconds) ** 2)


def _hang(spec: mujoco.MjSpec, toy: Toy, tether: bool) -> None:
    name = f"toy:{toy.name}"
    body = spec.worldbody.add_body(name=name, pos=toy.position, gravcomp=1)
    stiffness = _stiffness(toy) * (toy.motion != "held")
    tied = tether and toy.motion == "tethered"
    pull = np.array(toy.travel) / max(float(np.linalg.norm(toy.travel)), 1e-9)
    for axis, direction in zip("xyz", np.eye(3), strict=True):
        body.add_joint(
            name=f"{name}:{axis}",
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=direction,
            stiffness=stiffness,
            damping=2 * toy.damping * np.sqrt(stiffness * toy.mass),
            springref=-TETHER_STRETCH * float(pull @ direction) if tied else 0,
        )
    body.add_joint(name=f"{name}:spin", stiffness=0.002, damping=0.0005, armature=2e-5)
    r = toy.size
    size = {
        "sphere": (r, 0, 0),
        "box": (0.78 * r,) * 3,
        "capsule": (0.72 * r, 0.55 * r, 0),
        "cylinder": (0.9 * r, 0.7 * r, 0),
    }[toy.shape]
    # Two solids, set a little apart, show one colour on each side.
    halves = [(toy.colour, 0.0)]
    if toy.second_colour:
        halves = [(toy.colour, -0.2 * r), (toy.second_colour, 0.2 * r)]
    for colour, shift in halves:
        body.add_geom(
            type=SHAPES[toy.shape],
            size=size,
            pos=(shift, shift, 0),
            zaxis=(0, 1, 0) if toy.shape == "capsule" else (0, 0, 1),
            mass=toy.mass / len(halves),
            rgba=(*colour, 1),
            friction=(0.3, 0.005, 0.0001),
            priority=1,
        )
    if toy.motion == "held":
        _hold(spec, body, toy.tied_to)
    if tied:
        body.add_site(name=f"{name}:hook")
        spec.body(toy.tied_to).add_site(name=f"{name}:knot")
        spec.worldbody.add_site(name=f"{name}:pulley", pos=np.array(toy.position) + 0.6 * pull)
        spec.worldbody.add_site(name=f"{name}:far pulley", pos=(1.2, 0, 0.45))
        cord = spec.add_tendon(name=f"{name}:tether", stiffness=stiffness)
        for point in ("knot", "far pulley", "pulley", "hook"):
            cord.wrap_site(f"{name}:{point}")


def _hold(spec: mujoco.MjSpec, toy: mujoco.MjsBody, holder: str) -> None:
    """As the head of a rattle whose handle goes on from the limb, and is too thin to see."""
    hand = spec.body(holder)
    toy.add_site(name=f"{toy.name}:hook")
    hand.add_site(name=f"{toy.name}:grip", pos=HANDLE * hand.pos / np.linalg.norm(hand.pos))
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_CONNECT,
        objtype=mujoco.mjtObj.mjOBJ_SITE,
        name1=f"{toy.name}:hook",
        name2=f"{toy.name}:grip",
    )
    for part in (hand, *hand.find_all("body")):
        spec.add_exclude(bodyname1=toy.name, bodyname2=part.name)


def _hand_over(model: mujoco.MjModel, pose: Array, held: list[Toy]) -> None:
    data = mujoco.MjData(model)
    data.qpos[:] = pose
    mujoco.mj_kinematics(model, data)
    for toy in held:
        first = int(model.joint(f"toy:{toy.name}:x").qposadr[0])
        pose[first : first + 3] = data.site(f"toy:{toy.name}:grip").xpos - toy.position


def _resting_pose(model: mujoco.MjModel) -> Array:
    pose: Array = model.qpos0.copy()
    for joint in range(model.njnt):
        name = model.joint(joint).name.removeprefix("left_").removeprefix("right_")
        if name in RESTING_POSE:
            pose[model.jnt_qposadr[joint]] = np.radians(RESTING_POSE[name])
    return pose


def _tighten_tethers(model: mujoco.MjModel, pose: Array) -> None:
    data = mujoco.MjData(model)
    data.qpos[:] = pose
    mujoco.mj_forward(model, data)
    for tendon in range(model.ntendon):
        if model.tendon(tendon).name.endswith(":tether"):
            # A cord pulls when it is longer than this, and never pushes.
            model.tendon_lengthspring[tendon] = (0, data.ten_length[tendon] - TETHER_STRETCH)
