"""`make fixture`: store small homes, which every later version must open and continue."""

import tarfile
import tempfile
from contextlib import closing
from importlib import metadata
from pathlib import Path

from PIL import Image

from tests.support.shell import ROOT, Shell

FIXTURES = ROOT / "tests" / "fixtures"
SMALLEST = ("--set=body.eye_pixels=8", "--set=sleep.awake_ticks=10", "--set=stages.force_every=9")
#: It babbles until it has found its limbs, and then passes all stages within one lesson, so that
#: their checkpoints are alike and pack small. Its standard of mastery is met at once.
EAGER = (
    *("--set=body.eye_pixels=8", "--set=daemon.commit_seconds=50"),
    *("--set=stages.earned=false", "--set=stages.force_every=null"),
    "--set=schedule=[{tick: 1000, set: {stages.force_every: 1}}]",
    *("--set=sleep.awake_ticks=1200", "--set=sleep.asleep_ticks=70"),
    *("--set=specialists.patience=1", "--set=specialists.mastery=50", "--set=specialists.most=5"),
)
#: An include, a mesh, a texture, a keyframe, and two kinds of actuator.
BODY_FILES = {
    "arm.xml": """<mujoco><include file="table.xml"/><worldbody>
      <body name="arm" pos="0 0 .05"><joint name="shoulder" axis="0 0 1" range="-90 90"/>
        <geom type="capsule" fromto="0 0 0 .2 0 0" size=".035" rgba=".9 .5 .1 1"/>
        <body name="hand" pos=".2 0 0"><joint name="elbow" axis="0 0 1" range="-120 120"/>
          <geom type="capsule" fromto="0 0 0 .15 0 0" size=".03" rgba=".9 .5 .1 1"/></body></body>
      <body name="block" pos=".25 .18 .01"><freejoint/>
        <geom type="mesh" mesh="block" rgba=".1 .2 .9 1"/></body></worldbody>
      <actuator><motor name="shoulder" joint="shoulder" gear="5" ctrlrange="-1 1"/>
        <position name="elbow" joint="elbow" kp="5" ctrlrange="-2 2"/></actuator>
      <keyframe><key qpos=".2 .4 .25 .18 .01 1 0 0 0" ctrl="0 .4"/></keyframe></mujoco>""",
    "table.xml": """<mujoco><default><joint damping=".1"/></default>
      <asset><mesh file="block.obj"/><texture type="2d" file="wood.png"/>
        <material name="wood" texture="wood"/></asset>
      <worldbody><geom type="plane" size="1 1 .1" material="wood"/>
        <camera name="above" pos=".1 0 .9"/></worldbody></mujoco>""",
    "block.obj": "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
}


def young(uema):
    uema.live("parent", 70, *SMALLEST)
    uema("branch", "parent@66", "child", "--set=lesions.gate=0.5")
    uema.live("child", 72)


def grown(uema):
    """Specialists, dreams, a branch, and a life in a body file."""
    uema.live("parent", 1400, *EAGER)
    uema("branch", "parent", "child", "--set=lesions.weaken=0.5")
    uema.live("child", 1405)
    folder = uema.path.parent
    for name, text in BODY_FILES.items():
        (folder / name).write_text(text)
    Image.new("RGB", (32, 32), (140, 150, 130)).save(folder / "wood.png")
    uema.live("arm", 70, *SMALLEST, "--body", folder / "arm.xml")


HOMES = {"home": young, "grown": grown}


def main():
    for kind, fill in HOMES.items():
        archive = FIXTURES / f"{kind}-{metadata.version('uema-agent')}.tar.xz"
        if archive.exists():
            print(f"{archive} is there already, and a fixture is never made again")
            continue
        with tempfile.TemporaryDirectory() as folder:
            with closing(Shell(Path(folder) / "home", stand_in=False)) as uema:
                fill(uema)
            (uema.path / "reserve").unlink()
            with tarfile.open(archive, "w:xz", preset=9) as packed:
                packed.add(uema.path, ".")
        print(f"{archive}: {archive.stat().st_size} bytes")


if __name__ == "__main__":
    main()
