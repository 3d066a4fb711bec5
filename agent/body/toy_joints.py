"""Adds a toy to a model: how it hangs, lies or is fixed, and what it is tied to."""

from collections.abc import Sequence

import mujoco
import numpy as np

from uema.agent.body.toy_shapes import add_shape
from uema.agent.common.readings import Array
from uema.agent.common.setting import normalised
from uema.agent.toy_settings import Toy

#: Metres that a tether is stretched at rest, so that it follows its limb both ways.
TETHER_STRETCH = 0.15
#: Metres from a hand or foot to the toy that it holds.
HANDLE = 0.1
#: Kilograms, and kg m^2, that the infant would have to move to shift a fixed thing.
_IMMOVABLE = 1e4
_JOINT = mujoco.mjtJoint


def stiffness_of(toy: Toy) -> float:
    """N/m of the cords that it hangs on."""
    hangs = toy.motion in ("hanging", "tethered", "drifting")
    return float(toy.mass * (2 * np.pi / toy.swing_seconds) ** 2) * hangs


def pull_of(toy: Toy) -> Array:
    return np.asarray(np.array(toy.travel) / max(float(np.linalg.norm(toy.travel)), 1e-9))


def add_toy(spec: mujoco.MjSpec, toy: Toy, position: Array, tumbles: bool, corded: bool) -> None:
    """A hanging toy that `tumbles` turns freely, and else only spins. A tethered one that is
    `corded` is made ready for the tendon that `fasten` adds."""
    name, is_loose = f"toy:{toy.name}", toy.motion == "loose"
    body = spec.worldbody.add_body(name=name, pos=position, gravcomp=not is_loose)
    add_shape(spec, body, toy)
    if is_loose:
        # A little drag stands in for the rolling friction of a soft mat.
        body.add_joint(name=f"{name}:free", type=_JOINT.mjJNT_FREE, damping=2e-5, armature=1e-6)
        return
    stiffness, is_tied = stiffness_of(toy), corded and toy.motion == "tethered"
    inertia = _IMMOVABLE * toy.is_immovable
    for axis, direction in zip("xyz", np.eye(3), strict=True):
        body.add_joint(
            name=f"{name}:{axis}",
            type=_JOINT.mjJNT_SLIDE,
            axis=direction,
            stiffness=stiffness,
            damping=2 * toy.damping * np.sqrt(stiffness * toy.mass),
            springref=-TETHER_STRETCH * float(pull_of(toy) @ direction) if is_tied else 0,
            armature=inertia,
        )
    if tumbles or toy.is_immovable:
        body.add_joint(
            name=f"{name}:turn", type=_JOINT.mjJNT_BALL, damping=1e-4, armature=inertia + 5e-6
        )
    else:
        body.add_joint(name=f"{name}:spin", stiffness=0.002, damping=0.0005, armature=2e-5)


def fasten(
    spec: mujoco.MjSpec, toy: Toy, corded: bool, statics: Sequence[str] = ("world",)
) -> None:
    """Join an added toy to the rest of the model. An immovable one passes through the `statics`."""
    body = spec.body(f"toy:{toy.name}")
    for static in statics if toy.is_immovable else ():
        spec.add_exclude(bodyname1=static, bodyname2=body.name)
    if toy.motion in ("held", "tethered"):
        limb = spec.body(holder_of(toy, [part.name for part in spec.bodies[1:]]))
        if toy.motion == "held":
            _hold(spec, body, limb)
        elif corded:
            _tie(spec, body, limb, toy)


def holder_of(toy: Toy, parts: Sequence[str]) -> str:
    """Which of the parts `tied_to` names."""
    parts = [part for part in parts if part and not part.startswith("toy:")]
    for part in parts:
        if normalised(part) == normalised(toy.tied_to):
            return part
    raise ValueError(
        f"the toy {toy.name!r} is tied to the unknown part {toy.tied_to!r}; choose from "
        + ", ".join(parts)
    )


def pose_toys(model: mujoco.MjModel, pose: Array, toys: tuple[Toy, ...]) -> None:
    """Put held toys in their hands in this `qpos`, and make the tethers taut in it."""
    data = mujoco.MjData(model)
    data.qpos[:] = pose
    mujoco.mj_kinematics(model, data)
    for name in (f"toy:{toy.name}" for toy in toys if toy.motion == "held"):
        first = int(model.joint(f"{name}:x").qposadr[0])
        pose[first : first + 3] = data.site(f"{name}:grip").xpos - model.body(name).pos
    data.qpos[:] = pose
    mujoco.mj_fwdPosition(model, data)
    for tendon in range(model.ntendon):
        if model.tendon(tendon).name.endswith(":tether"):
            # A cord pulls when it is longer than this, and never pushes.
            model.tendon_lengthspring[tendon] = (0, data.ten_length[tendon] - TETHER_STRETCH)


def _tie(spec: mujoco.MjSpec, body: mujoco.MjsBody, limb: mujoco.MjsBody, toy: Toy) -> None:
    """By a tendon, over pulleys that stand still."""
    name = body.name
    body.add_site(name=f"{name}:hook")
    limb.add_site(name=f"{name}:knot")
    spec.worldbody.add_site(name=f"{name}:pulley", pos=body.pos + 0.6 * pull_of(toy))
    spec.worldbody.add_site(name=f"{name}:far pulley", pos=(1.2, 0, 0.45))
    cord = spec.add_tendon(name=f"{name}:tether", stiffness=stiffness_of(toy))
    for point in ("knot", "far pulley", "pulley", "hook"):
        cord.wrap_site(f"{name}:{point}")


def _hold(spec: mujoco.MjSpec, toy: mujoco.MjsBody, hand: mujoco.MjsBody) -> None:
    """As the head of a rattle whose handle goes on from the limb, and is too thin to see."""
    onward = hand.pos if hand.pos.any() else np.array([0, 0, 1.0])
    toy.add_site(name=f"{toy.name}:hook")
    hand.add_site(name=f"{toy.name}:grip", pos=HANDLE * onward / np.linalg.norm(onward))
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_CONNECT,
        objtype=mujoco.mjtObj.mjOBJ_SITE,
        name1=f"{toy.name}:hook",
        name2=f"{toy.name}:grip",
    )
    for part in (each for each in (hand, *hand.find_all("body")) if each.name):
        spec.add_exclude(bodyname1=toy.name, bodyname2=part.name)
