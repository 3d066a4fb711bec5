"""A body file's textures through ray-cast eyes, beside MuJoCo's OpenGL renderer."""

import io
import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from PIL import Image

from uema.agent.body.model_archive import MODEL, Archive
from uema.agent.body.model_file import is_same_body
from uema.agent.body.rays import Lens, cast
from uema.agent.body.setting_up import new_world
from uema.agent.body.textures import TEXTURED_VERSION, Surfaces
from uema.agent.settings import BodySettings, SceneSettings

PIXELS = 200
TENT = 'vertex="-.6 -.4 0 .6 -.4 0 .6 .4 0 -.6 .4 0 0 0 .5"'
GEOMS = [
    'type="sphere" size=".5"',
    'type="box" size=".5 .3 .4"',
    'type="capsule" size=".3 .4"',
    'type="cylinder" size=".4 .5"',
    'type="ellipsoid" size=".5 .3 .4"',
    'type="mesh" mesh="bare"',
    'type="mesh" mesh="mapped"',
]
PLANES = '<geom type="plane" size=".6 .4 1" pos="1.4 1.4 0"/><geom type="plane" size="0 0 1" pos="0 0 -1"/>'  # noqa: E501
RENDER = f"""
import sys, numpy
try:
    import mujoco
    context = mujoco.GLContext(8, 8)
except Exception:
    sys.exit(3)
for path in sys.argv[1:]:
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(path))
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, {PIXELS}, {PIXELS}) as renderer:
        renderer.update_scene(data, 0)
        numpy.save(path, renderer.render())
"""


def png(pixels):
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def shapes(kind, uniform):
    """Red and green tell the place in the image, and blue the face of a cube."""
    faces = 'file="six.png" gridsize="6 1" gridlayout="RLUDFB"'
    texture = 'file="six.png"' if kind == "2d" else faces
    places = (f'pos="{n % 3 * 1.4 - 1.4} {n // 3 * 1.4 - 1.4} 0"' for n in range(9))
    geoms = (f'<geom {g} {next(places)} euler="{25 * n} 20 10"/>' for n, g in enumerate(GEOMS))
    return f"""<mujoco><visual><quality shadowsize="0" offsamples="0"/>
      <headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/></visual>
      <default><geom material="m"/></default>
      <asset><texture name="t" type="{kind}" {texture}/><texture type="skybox" {faces}/>
        <material name="m" texture="t" texuniform="{uniform}" texrepeat="2 .6"/>
        <mesh name="bare" {TENT}/><mesh name="mapped" {TENT} texcoord="0 0 1 0 1 1 0 1 .5 .5"
          face="0 1 4 1 2 4 2 3 4 3 0 4 0 2 1 0 3 2"/></asset>
      <worldbody><camera pos="0 -2 5" euler="22 0 0" fovy="50"/>
        {"".join(geoms)}{PLANES * (kind == "2d")}</worldbody></mujoco>"""


def test_every_shape_carries_its_texture_as_in_opengl(tmp_path):
    rows, columns = np.mgrid[:384, :64]
    (tmp_path / "six.png").write_bytes(png(np.dstack([4 * columns, rows % 64 * 4, rows // 2])))
    paths = []
    for kind, uniform in np.ndindex(2, 2):
        paths.append(tmp_path / f"{kind}{uniform}.xml")
        paths[-1].write_text(shapes(("2d", "cube")[kind], ("false", "true")[uniform]))
    environment = {"MUJOCO_GL": "osmesa"} | os.environ
    rendering = subprocess.run([sys.executable, "-c", RENDER, *paths], env=environment)
    if rendering.returncode == 3:
        pytest.skip("there is no OpenGL")
    rendering.check_returncode()
    for path in paths:
        data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(path)))
        mujoco.mj_forward(model, data)
        lens, surfaces = Lens(model, 0, PIXELS, False), Surfaces(model, TEXTURED_VERSION)
        at, rays = lens.rays(data)
        geoms, distance, _ = hits = cast(model, data, at, rays, np.ones(6, np.uint8))
        planes = 255 * surfaces.colours[:, geoms]
        surfaces.paint(planes, data, hits, at + distance[:, None] * rays, rays, lens.pixel)
        errors = np.abs(planes.T - np.load(f"{path}.npy").reshape(-1, 3)).mean(1)
        assert len(np.unique(geoms)) > len(GEOMS)
        for geom in np.unique(geoms):
            assert np.median(errors[geoms == geom]) < 8, (path.name, geom)


def over_a_floor(version, repeat=2, glass=""):
    text = f"""<mujoco><asset><texture name="t" type="2d" file="a.png"/>
      <material name="m" texture="t" texrepeat="{repeat} {repeat}"/></asset>
      <worldbody><camera pos="0 0 1"/><geom type="plane" size="1 1 1" material="m"/>{glass}
      <body pos="5 0 1"><joint name="j"/><geom size=".1"/></body></worldbody>
      <actuator><motor joint="j" ctrlrange="-1 1"/></actuator></mujoco>"""
    halves = np.array([[(255, 0, 0), (0, 0, 255)]]).repeat(600, 0).repeat(300, 1)
    files = {MODEL: text.encode(), "a.png": png(halves)}
    if version < TEXTURED_VERSION:
        return Archive(files | {"a.png.thumbnail": png(halves[::40, ::50])}, version).zipped()
    return Archive(files).with_thumbnails().zipped()


def reds(frozen):
    view = new_world(BodySettings(), SceneSettings(), frozen).sense()[0].senses["eye_left"]
    return view[..., 0].astype(float)


def test_a_body_that_was_stored_earlier_goes_on_seeing_mean_colours():
    new, old = over_a_floor(TEXTURED_VERSION), over_a_floor(1)
    assert np.ptp(reds(new)) > 200
    assert np.ptp(reds(old)) == 0 and reds(old).mean() == pytest.approx(reds(new).mean(), abs=3)
    assert is_same_body(new, old)


def test_a_pattern_that_is_finer_than_a_pixel_blurs_and_does_not_alias():
    assert np.ptp(reds(over_a_floor(TEXTURED_VERSION, repeat=211))) < 5


def test_a_texture_is_seen_through_glass():
    pane = '<geom type="box" size="1 1 .01" pos="0 0 .5" rgba="0 1 0 .25"/>'
    plain, tinted = (reds(over_a_floor(TEXTURED_VERSION, glass=each)) for each in ("", pane))
    np.testing.assert_allclose(tinted, 0.75 * plain, atol=2)
