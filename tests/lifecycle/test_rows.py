"""What a row accepts, and what it records of the truth."""

import mujoco
import numpy as np
import pytest

from uema.agent.body.model_file import freeze
from uema.agent.body.setting_up import new_world
from uema.agent.common.columns import Column, distinct
from uema.agent.scene_settings import SceneSettings
from uema.agent.settings import BodySettings
from uema.agent.slots.columns import PERCEPTION
from uema.lifecycle.lives.layout import labels_of
from uema.lifecycle.organism.columns import RowBuilder

#: Two arms that slide under a camera, a toy beside each, and a joint of every kind of name.
TWO_ARMS = """<mujoco><option gravity="0 0 0"/><worldbody><camera pos="0 .3 1"/>
  <body name="base"><geom size=".02"/>
    <body name="left" pos="0 .3 0"><joint name="joint 1" type="slide" axis="1 0 0" range="-1 1"/>
      <geom size=".05"/></body>
    <body name="right" pos="0 -.3 0"><joint type="slide" axis="1 0 0" range="-1 1"/>
      <geom size=".05"/>
      <body pos="0 0 .2"><joint name="wrist" type="ball"/><geom size=".01"/></body></body>
    <body pos="0 0 -.5"><joint name="neck"/><geom size=".01"/></body></body>
  <body name="cup" pos=".2 .3 0"><freejoint/><geom size=".08"/></body>
  <body name="toy:cup" pos=".2 -.3 0"><freejoint/><geom size=".08"/></body></worldbody>
  <actuator><motor joint="joint 1"/><motor joint="wrist" gear="1 0 0"/></actuator></mujoco>"""
DECLARED = {
    "slot_mask": PERCEPTION["slot_mask"],
    "surprise": Column("Surprise"),
    "settled": Column("Settled", (), "bool"),
    "weights": Column("Weights", ("slot",)),
    "count": Column("Count", (), "uint8", export="probe"),
    "nearness": Column("Nearness", ("toy",), export="probe"),
}
GIVEN = {"tick": 0, "stage": 0, "asleep": False, "settled": True, "slot_mask": np.zeros(256)}


def arms(folder, **body):
    (folder / "arms.xml").write_text(TWO_ARMS)
    settings = BodySettings(eye_pixels=16, limbs=("left", "right"), **body)
    return new_world(settings, SceneSettings(), freeze(folder / "arms.xml"))


@pytest.fixture
def world(tmp_path):
    return arms(tmp_path)


def builder(world, declared=DECLARED, **axes):
    return RowBuilder(world, False, declared, {"slot": 3} | axes)


def row_of(world, eyes_open=True, **values):
    return builder(world).row(world, *world.sense(eyes_open), GIVEN | values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"suprise": 1.0}, "'suprise'; the nearest: surprise"),
        ({"pain": np.zeros(3)}, "no component declares the column 'pain'"),
        ({"count": 1}, "no component declares the column 'count'"),
        ({"weights": np.zeros(4)}, r"'weights'.*\(3,\).*\(4,\)"),
        ({"weights": 1.0}, r"'weights'.*\(3,\).*\(\)"),
        ({"settled": np.nan}, "'settled' is of bool, and cannot hold nan"),
        ({"stage": 256}, "cannot hold 256"),
        ({"surprise": None}, "'surprise' holds numbers"),
    ],
)
def test_a_value_that_fits_no_declaration_is_refused(world, values, message):
    with pytest.raises(ValueError, match=message):
        row_of(world, **values)


def test_only_floats_may_be_left_out(world):
    rows, given = builder(world), {k: v for k, v in GIVEN.items() if k != "settled"}
    with pytest.raises(ValueError, match="'settled' was given no value"):
        rows.row(world, *world.sense(), given)
    row = rows.row(world, *world.sense(), GIVEN)
    with pytest.raises(ValueError, match="'count' was given no value"):
        rows.require_whole(row)
    rows.put(row, {"count": 3})
    rows.require_whole(row)
    assert row["count"] == 3 and np.isnan(row["nearness"]).all() and np.isnan(row["surprise"])
    with pytest.raises(ValueError, match="no probe declares the column 'surprise'"):
        rows.put(row, {"surprise": 0.0})


@pytest.mark.parametrize(
    ("name", "column", "axes", "message"),
    [
        ("a", Column("", ("slots",)), {}, "unknown axis 'slots'; choose from .*slot"),
        ("a", Column("", "slot"), {}, "a tuple of different axes"),
        ("a", Column("", ("slot", "slot")), {}, "a tuple of different axes"),
        ("a", Column("", (), "complex64"), {}, "unknown dtype 'complex64'"),
        ("a", Column("", export="never"), {}, "unknown export 'never'"),
        ("a/b", Column(""), {}, "cannot name the column"),
        *((name, Column(""), {}, "another name") for name in ("touch", "joint", "time", "slot")),
        ("a", Column(""), {"joint": 1}, "the body's own"),
        ("a", Column(""), {"pain": 1}, "another name"),
    ],
)
def test_a_bad_declaration_is_refused_at_once(world, name, column, axes, message):
    with pytest.raises(ValueError, match=message):
        builder(world, {name: column}, **axes)


def test_what_a_body_lacks_is_dropped(tmp_path):
    row = row_of(arms(tmp_path, eyes=("none",)), slot_mask=np.zeros(0))
    assert not {"slot_mask", "truth_mask", "truth_slot_thing"} & row.keys()
    assert not row["truth_looking"].any()


def test_the_order_of_declaration_does_not_reach_the_checksum(world):
    backward = dict(reversed(DECLARED.items()))
    assert list(builder(world, backward).columns) == list(builder(world).columns)


def test_labels_are_unique_whatever_a_body_file_names(world):
    labels = labels_of(builder(world).columns)
    assert labels["joint"] == ("joint 1", "joint 1 (2)", "wrist x", "wrist y", "wrist z", "neck")
    assert labels["toy"] == ("cup", "cup (2)")
    assert distinct(["a", "a", "a (2)", "a"]) == ("a", "a (3)", "a (2)", "a (4)")


@pytest.mark.parametrize("arm", [0, 1])
def test_touching_names_the_limb_and_the_toy(world, arm):
    assert not row_of(world)["truth_touching"].any()
    world.data.qpos[7 * (arm - 2)] = 0.1
    world.restore(world.state())
    assert np.argwhere(row_of(world)["truth_touching"]).tolist() == [[1 + arm, arm]]


def test_looking_follows_the_toys_and_ends_when_the_eyes_shut(world):
    assert row_of(world)["truth_looking"].tolist() == [True, False]
    assert not row_of(world, eyes_open=False)["truth_looking"].any()
    world.data.qpos[-14:-11], world.data.qpos[-7:-4] = (0.4, 0.3, 0), (0, 0.1, 0.2)
    mujoco.mj_forward(world.model, world.data)
    assert row_of(world)["truth_looking"].tolist() == [False, True]


def test_a_slot_holds_the_thing_that_has_most_of_its_pixels(world):
    things = world.sense()[1].mask
    slots = np.where(things == 2, 2, 0)
    slots[0, 0] = 2
    assert (things == 2).sum() > 1 and things[0, 0] == 0
    assert row_of(world, slot_mask=slots)["truth_slot_thing"].tolist() == [0, -1, 2]
