"""Small body files, made into worlds without the reader's process."""

import mujoco
import numpy as np

from uema.agent.body.model_archive import MODEL, Archive
from uema.agent.body.setting_up import new_world
from uema.agent.settings import BodySettings, ComponentSettings, SceneSettings

HINGE = 'axis="0 0 1" range="-2.8 2.8" damping=".04"'
ROD = 'type="capsule" fromto="0 0 0 .3 0 0" size=".025" rgba="1 0 0 1"'


def lever(actuator, joint=HINGE, geom=ROD, scene="", more=""):
    """One weightless part `lever`, on a joint `j`."""
    return f"""<mujoco><compiler angle="radian"/><option gravity="0 0 0" integrator="implicitfast"/>
      <worldbody>{scene}<body name="lever"><joint name="j" {joint}/><geom {geom}/></body>
      </worldbody><actuator>{actuator}</actuator>{more}</mujoco>"""


def world_of(xml, scene=None, components=None, **body):
    frozen = Archive({MODEL: xml.encode()}).zipped()
    given = SceneSettings(**scene or {}), frozen, ComponentSettings(**components or {})
    return new_world(BodySettings(**body), *given)


def drive(world, command, ticks):
    """Give that command for so many ticks, and return `qpos`."""
    for _ in range(ticks):
        assert world.act(np.full(len(world.plan.motors), command, np.float32))
    return world.data.qpos.copy()


def plain(xml):
    """MuJoCo's own model of it, and its data in the first keyframe if there is one."""
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    return model, data
