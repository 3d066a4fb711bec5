"""The body from outside."""

import numpy as np
import pytest

from tests.support.bodies import lever, world_of
from uema.agent.body.portrait import ExternalCamera
from uema.agent.body.setting_up import new_world
from uema.agent.common.random_streams import RandomStreams
from uema.agent.settings import BodySettings, SceneSettings
from uema.agent.toy_settings import Toy


def crib(months=1, **scene):
    settings = SceneSettings(name="crib", without=("stick", "shaker"), **scene)
    return new_world(BodySettings(age_months=months, eye_pixels=8), settings, None)


def picture(world, pose=None, camera=None):
    pose = world.data.qpos if pose is None else pose
    return (camera or ExternalCamera(world)).picture(pose, 240, 150).astype(int)


def skin(image):
    _, green, blue = np.moveaxis(image / (image[..., :1] + 1e-9), -1, 0)
    return (np.abs(green - 0.77) < 0.03) & (np.abs(blue - 0.6) < 0.03)


@pytest.mark.parametrize("motion", ["hanging", "fixed", "loose"])
def test_a_toy_that_is_put_away_leaves_nothing_behind_and_the_view_as_it_was(motion):
    world = crib(toys=[Toy(name="ball", position=(0.2, 0.3, 0.3), colour=(1, 0, 0), motion=motion)])
    before = picture(world)
    world.handling.begin({"do": "put_away", "toy": "ball"})
    after = picture(world)
    reds = [((each[..., 0] > 100) & (each[..., 1] < 10)).sum() for each in (before, after)]
    assert reds[0] > 20 and not reds[1]
    assert skin(after).sum() == pytest.approx(skin(before).sum(), rel=0.05)


@pytest.mark.parametrize("place", [(0.1, -0.6), (0.3, 0.6)])
def test_the_view_follows_an_infant_that_has_rolled_to_a_wall(place):
    world = crib()
    before = skin(picture(world))
    pelvis = world.data.joint("pelvis").qpos
    pelvis[:2], pelvis[3:] = place, np.array([0, 1, 0, -1]) / np.sqrt(2)
    after = skin(picture(world))
    assert after.sum() > 0.6 * before.sum() > 600
    assert not after[[0, -1]].any() and not after[:, [0, -1]].any()


def test_a_camera_shows_the_body_grow():
    world = crib()
    camera = ExternalCamera(world)
    young = skin(picture(world, camera=camera)).sum()
    world.begin(12, 0, RandomStreams(0))
    assert skin(picture(world, camera=camera)).sum() > 1.15 * young


def test_cords_tethers_and_patterns_are_drawn():
    def drawn(**toy):
        toy = Toy(name="ball", position=(0.3, 0, 0.3), colour=(1, 0, 0), size=0.06, **toy)
        scene = SceneSettings(name="nursery", toys=[toy], without=("burr", "bell", "bird"))
        return picture(new_world(BodySettings(eye_pixels=8), scene, None))

    fixed, hanging, tethered = (drawn(motion=m) for m in ("fixed", "hanging", "tethered"))
    cord, tether = (fixed != hanging).any(2), (hanging != tethered).any(2)
    ball_rows = np.nonzero(fixed[..., 1] < 10)[0]
    assert cord[: ball_rows.min()].any(1).all() and not cord[int(ball_rows.mean()) :].any()
    assert tether[ball_rows.max() :].sum() > 20
    checked = drawn(motion="fixed", pattern="checks", second_colour=(0, 0, 1), repeats=1)
    red, _, blue = checked[fixed[..., 1] < 10].T
    assert 0.3 < (blue > red).mean() < 0.7


def test_a_mocap_toy_is_drawn_where_the_truth_has_it():
    puck = '<body name="puck" mocap="true" pos="0 0 .4"><geom size=".1" rgba="0 1 0 1"/></body>'
    world = world_of(lever('<motor joint="j"/>', scene=puck))
    camera, columns = ExternalCamera(world), []
    for x in (-0.2, 0.4, np.nan):
        image = camera.picture(world.data.qpos, 96, 64, np.array([[x, 0 * x, 0.4 + 0 * x]]))
        columns.append(np.nonzero((image[..., 1] > 100) & (image[..., 0] < 10))[1])
    assert columns[0].max() < columns[1].min() and not len(columns[2])
