"""Columns that come and go. In the stand-in, a mirror is a probe and signals are a drive."""

import numpy as np
import pytest
import xarray

from tests.support.shell import flip_bit
from uema.api import InputError, open_life
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.lives.restore import recording_of
from uema.storage.recording import ReplayView

TOY = "{name: plum, position: [0, 0, 0.3], colour: [1, 0, 0]}"
COMES_AND_GOES = (
    "--set=schedule=[{tick: 30, set: {scene.mirror: true}}, {tick: 40, set: {scene.signals: true}},"
    " {tick: 50, set: {scene.mirror: false, scene.signals: false}},"
    " {tick: 70, set: {scene.mirror: true}}]"
)


@pytest.fixture
def life(uema, monkeypatch):
    for name, value in uema.variables.items():
        monkeypatch.setenv(name, value)
    return open_life


def recorded(array):
    return array.tick[array.notnull().values.ravel()].values.tolist()


def test_a_column_is_blank_outside_the_ticks_that_it_was_recorded_on(uema, life, tmp_path):
    for until in (20, 60, 65, 90):
        uema.live("a", until, COMES_AND_GOES)
    uema("pack", "a", tmp_path / "a.pack")
    uema("unpack", tmp_path / "a.pack", "--name=copy")
    (uema.path / "catalogue.sqlite").unlink()
    uema.home.database.close()
    uema("export", "copy", tmp_path / "a.zarr")
    for episodes in (life("a").episodes(), xarray.load_dataset(tmp_path / "a.zarr")):
        assert recorded(episodes.echo) == [*range(30, 50), *range(70, 90)]
        assert (episodes.echo.dropna("tick")[:, 0] == recorded(episodes.echo)).all()
        assert recorded(episodes.urge) == list(range(40, 50))
        assert np.flatnonzero(episodes.odd).tolist() == [*range(31, 50, 2), *range(71, 90, 2)]
        assert episodes.odd.recorded_ticks == [30, 50, 70, 90] and episodes.echo.description
        assert "recorded_ticks" not in episodes.value.attrs


def test_such_a_life_is_re_lived_and_repaired_exactly(uema, life):
    for until in (20, 60, 90):
        uema.live("a", until, COMES_AND_GOES)
    whole = uema.arrays("a")
    for tick in (25, 30, 45, 50, 55):
        uema("branch", f"a@{tick}", f"at {tick}")
        uema.live(f"at {tick}", 90)
        assert uema.arrays(f"at {tick}") == whole
    for _, path in uema.files("a", "episodes"):
        flip_bit(path)
    uema("verify", "--repair")
    assert uema.arrays("a") == whole


def test_a_branch_does_not_inherit_a_column_that_its_parent_began_later(uema, life):
    uema.live("a", 60, COMES_AND_GOES)
    for tick, had in ((20, None), (35, list(range(30, 45)))):
        uema("branch", f"a@{tick}", f"at {tick}", "--set=schedule=[]")
        episodes = life(f"at {tick}").live(45).episodes()
        assert "urge" not in episodes and ("echo" in episodes and recorded(episodes.echo)) == (
            had or False
        )


@pytest.mark.parametrize("setting", ["scene.mirror=true", "scene.signals=true"])
def test_a_column_that_changes_nothing_does_not_part_two_lives(uema, life, setting):
    uema.live("a", 60)
    uema.live("born with", 60, f"--set={setting}")
    for name, more in (("added", []), ("changed", ["--reseed=1"])):
        uema("branch", "a@25", name, f"--set={setting}", *more)
        uema.live(name, 60)
    parted = uema.json("compare", "a", "born with", "added", "changed")["parted"]
    assert [each["first_difference"] for each in parted] == [None, None, 25]
    with life("added").agent(at=10) as before, life("added").agent(at=40) as after:
        assert after.step(20).equals(life("added").episodes(True).sel(tick=slice(40, None)))
        assert not {"echo", "urge"} & set(before.step())


def test_a_copy_takes_a_probe_in_mid_step(uema, life):
    uema.live("a", 25, COMES_AND_GOES)
    with life("a").agent() as agent:
        assert recorded(agent.step(10).echo) == list(range(30, 35))
        agent.set({"scene.mirror": False})
        assert recorded(agent.step(3).echo) == []


def test_a_column_cannot_change_its_shape_within_a_life(uema, life):
    uema.live("a", 20, "--set=scene.mirror=true")
    for change in (f"scene.toys=[{TOY}]", f"schedule=[{{tick: 99, set: {{scene.toys: [{TOY}]}}}}]"):
        assert "has recorded 'echo' as" in uema.refused("branch", "a", "b", f"--set={change}")
    uema("branch", "a@0", "b", f"--set=scene.toys=[{TOY}]")
    assert life("b").live(5).episodes().echo.shape == (5, 2)
    with life("a").agent() as agent:
        with pytest.raises(InputError, match="has recorded 'echo' as"):
            agent.set({"scene.toys": f"[{TOY}]"})
        assert agent.step().echo.values.tolist() == [[20]]


@pytest.mark.parametrize("column", ["echo", "hands", "truth_mask"])
def test_neither_a_probe_nor_the_truth_can_be_replayed(uema, column):
    uema.live("a", 5, "--set=scene.mirror=true")
    past = ReplayView(recording_of(lineage_at(uema.home, "a")))
    assert past.read(["tick"], 1, 3)["tick"].tolist() == [1, 2]
    with pytest.raises(ValueError, match=f"'{column}' cannot be replayed"):
        past.read(["tick", column], 1, 3)
