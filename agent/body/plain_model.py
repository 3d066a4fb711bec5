"""A world as plain MJCF, which MuJoCo loads with nothing of ours."""

from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np

from uema.agent.body.file_toys import with_toys
from uema.agent.body.model_archive import Archive, compiled
from uema.agent.body.model_file import thaw
from uema.agent.body.rooms import room_spec
from uema.agent.body.scenes import CARERS_HOLD
from uema.agent.body.world import World
from uema.agent.settings import SceneSettings

KEYFRAME = "uema"
_KEY_FIELDS = ("name", "time", "qpos", "qvel", "act", "ctrl", "mpos", "mquat")


def plain_archive(world: World, settings: SceneSettings, frozen: bytes | None) -> bytes:
    """MuJoCo's own archive, an `.mjz`: a zip of one MJCF file and its assets.

    The world was built from those settings and that body file. Its present pose is the first
    keyframe. Each hanging toy hangs where it now does, and one that is put away is left out.
    """
    spec = _source(world, settings, frozen)
    left_out = _place_toys(spec, world)
    for hold in [each for each in spec.equalities if each.name == CARERS_HOLD]:
        spec.delete(hold)
    for number, tendon in enumerate(spec.tendons):
        if tendon.name.endswith(":tether"):
            tendon.springlength = world.model.tendon_lengthspring[number]
    for part in left_out:
        spec.delete(spec.body(world.model.body(part).name))
    _put_keyframe_first(spec, world, left_out)
    spec.compiler.savecompiled = False  # As written, every number is saved exactly.
    compiled(spec)
    with TemporaryDirectory() as folder:
        spec.encode(str(path := Path(folder, "model.mjz")))
        return path.read_bytes()


def _source(world: World, settings: SceneSettings, frozen: bytes | None) -> mujoco.MjSpec:
    if frozen is None:
        spec = room_spec(settings, world.body.field_of_view, world.scene.age_months)
    else:
        spec = Archive.unzipped(frozen).spec(with_textures=True)
        if settings.added_toys:
            compiled(spec)
            with_toys(thaw(frozen), spec, settings)
    compiled(spec)
    return spec


def _place_toys(spec: mujoco.MjSpec, world: World) -> list[int]:
    """Build each toy of the settings at its home. Returns the parts that are not in the scene."""
    rigging = world.rigging
    left_out = [world.model.body("toy:mirror").id] if world.scene.mirror else []
    for number, rig in enumerate(rigging.rigs[: len(world.scene.toys)]):
        if rigging.is_away(number):
            left_out.append(rig.part)
        else:
            spec.body(f"toy:{rig.toy.name}").pos = rigging.home(number)
    return left_out


def _put_keyframe_first(spec: mujoco.MjSpec, world: World, left_out: list[int]) -> None:
    model, data, rigging = world.model, world.data, world.rigging
    pose = data.qpos.copy()
    for number, rig in enumerate(rigging.rigs[: len(world.scene.toys)]):
        pose[rig.place : rig.place + 3] -= rigging.shifts[number] * (rig.toy.motion != "loose")
    part_of = np.repeat(model.jnt_bodyid, np.diff(model.jnt_qposadr, append=model.nq))
    mocaps = np.delete(model.body_mocapid, left_out)
    mocaps = mocaps[mocaps >= 0]
    ours = {
        "name": KEYFRAME,
        "qpos": pose[~np.isin(part_of, left_out)],
        "mpos": data.mocap_pos[mocaps].ravel(),
        "mquat": data.mocap_quat[mocaps].ravel(),
        **{name: getattr(model.key(0), name) for name in world.scene.keyframe_gives},
    }
    compiled(spec)  # That fits a file's keyframes to the toys that have come and gone.
    theirs = [
        {name: np.array(getattr(key, name)).tolist() for name in _KEY_FIELDS}
        for key in spec.keys
        if key.name != KEYFRAME
    ]
    for key in list(spec.keys):
        spec.delete(key)
    for fields in (ours, *theirs):
        spec.add_key(**fields)
