"""A recording says what it holds: in `episodes()`, in `Agent.step()` and in an export."""

import pickle  # noqa: TID251 (as dask does, to hand a dataset to another process)
import shutil

import numpy as np
import pytest
import xarray

from tests.support.real_home import real_home
from tests.support.shell import flip_bit
from tests.tools.format_fixture import FIXTURES
from uema import api
from uema.lifecycle.lives.toys import ToyIndex

#: Ten toys pass through, and the ball leaves and comes back in another place of the scene.
PLUMS = [
    {"name": f"plum {n}", "position": [0.3 + n / 10, 0.5, 0.5], "colour": [0.6, 0.1, 0.7]}
    for n in range(4)
]
SCHEDULE = [
    {"tick": 4, "set": {"scene.without": ["ball"], "scene.toys": PLUMS}},
    {"tick": 8, "set": {"scene.name": "den", "scene.without": [], "scene.toys": []}},
]
TOYS = ["ball", "burr", "bell", "bird", *(plum["name"] for plum in PLUMS), "plum", "fish"]


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    with real_home(tmp_path_factory) as (shell, patch):
        for name, value in shell.variables.items():
            patch.setenv(name, value)
        yield shell


@pytest.fixture(scope="module")
def ada(shell):
    settings = {"preset": "tiny", "scene.name": "nursery", "schedule": SCHEDULE}
    return api.start_life("ada", settings).live(12)


@pytest.fixture(scope="module")
def exported(shell, ada):
    shell("export", "ada", shell.path.parent / "ada.zarr", "--truth", "--masks")
    return xarray.open_zarr(shell.path.parent / "ada.zarr")


def assert_explained(episodes):
    for name, array in episodes.variables.items():
        assert array.attrs["description"] and array.attrs["units"], name
    assert all(index.is_unique for index in episodes.indexes.values())
    assert {"joint", "actuator", "part", "limb", "toy", "sense", "feature"} <= set(episodes.indexes)
    assert episodes.time.values == pytest.approx(episodes.tick.values / 20)


def test_all_three_give_the_same_described_arrays(ada, exported):
    episodes = ada.episodes(truth=True)
    with ada.agent(at=2) as agent:
        stepped = agent.step(10)
        world, truth = agent.world, agent.world.sense()[1]
        last = agent.step().isel(tick=0)
    for each in (episodes, exported, stepped):
        assert_explained(each)
        xarray.testing.assert_equal(each.sel(tick=slice(2, None)), stepped)
    assert episodes.mode.flag_meanings.split()[2] == "curiosity"
    assert "truth_toys" not in ada.episodes() and "truth=True" in repr(ada.episodes())
    assert last.truth_toys.sel(toy="fish").values == pytest.approx(
        truth.toys[world.survey.toys.index("fish")]
    )


def test_a_name_selects_its_own_joint(ada):
    with ada.agent() as agent:
        joint = agent.world.model.joint("left_elbow")
        agent.world.data.qpos[joint.qposadr] = joint.range @ [0.05, 0.95]
        positions = agent.step().proprioception.sel(joint_reading="position")[0]
    assert positions.sel(joint="left_elbow") == pytest.approx(0.9, abs=1e-3)


def test_a_toy_keeps_its_index_through_scenes_and_branches(ada):
    episodes = ada.episodes(truth=True)
    assert episodes.toy.values.tolist() == TOYS
    places = episodes.truth_toys
    present = {toy: np.flatnonzero(places.sel(toy=toy, xyz="x").notnull()).tolist() for toy in TOYS}
    assert present["ball"] == [*range(4), *range(8, 12)] and present["burr"] == list(range(8))
    assert present["plum 3"] == list(range(4, 8)) and present["fish"] == list(range(8, 12))
    assert places.sel(toy="plum 3", tick=4).values == pytest.approx(PLUMS[3]["position"])
    for tick in (1, 5, 9):
        with ada.agent(at=tick) as agent:
            truth, toys = agent.world.sense()[1], agent.world.survey.toys
        row = episodes.sel(tick=tick)
        things = np.array(["background", "body", *TOYS])[row.truth_mask]
        assert (things == np.array(["background", "body", *toys])[truth.mask]).all()
        assert (row.truth_looking.sel(toy=toys) == truth.looking).all() and truth.mask.max() > 1
    for tick in range(12):
        row = episodes.sel(tick=tick)
        for slot, thing in enumerate(row.truth_slot_thing.values):
            held = row.truth_mask.values[row.slot_mask.values == slot]
            counts = np.bincount(held, minlength=12)
            assert counts[thing] == counts.max() if held.size else thing == -1

    branch = ada.branch("other", at=6, settings={"scene.name": "playroom", "schedule": []})
    theirs = branch.live(8).episodes(truth=True).truth_toys
    assert theirs.toy.values.tolist() == [*TOYS[:8], "twin"]
    assert theirs[:6, :8].equals(places[:6, :8]) and theirs.sel(toy="twin")[6:].notnull().all()


@pytest.mark.parametrize("mirror", [False, True])
def test_a_life_goes_on_after_a_mirror_has_come_or_gone(shell, mirror):
    schedule = [{"tick": 2, "set": {"scene.mirror": not mirror}}]
    settings = {"preset": "tiny", "scene.mirror": mirror, "schedule": schedule}
    episodes = api.start_life(f"mirror {mirror}", settings).live(3).live(5).episodes(truth=True)
    is_there = episodes.truth_toys.sel(toy="mirror", xyz="z").notnull()
    assert is_there.values.tolist() == [mirror] * 2 + [not mirror] * 3
    assert len(set(episodes.truth_pose.count("coordinate").values)) == 1


def test_a_life_may_meet_more_toys_than_a_byte_can_code():
    index = ToyIndex([(tick, (f"toy {tick}",)) for tick in range(300)], 300, 8)
    codes = np.tile(np.array([-1, 0, 1, 2], np.int16), (2, 1))
    index.recode(codes, 298)
    assert codes.tolist() == [[-1, 0, 1, 300], [-1, 0, 1, 301]]


@pytest.mark.filterwarnings("error")
def test_episodes_and_exports_can_be_written_as_netcdf(ada, exported, tmp_path):
    flat = exported.drop_attrs(deep=False)
    for name, each in {"episodes": ada.episodes(truth=True), "export": flat}.items():
        each.to_netcdf(tmp_path / f"{name}.nc")
        read = xarray.load_dataset(tmp_path / f"{name}.nc")
        xarray.testing.assert_equal(read, ada.episodes(truth=True))
        assert_explained(read)
    assert exported.attrs["config"] == ada.config()


def test_episodes_can_be_pickled_before_they_are_read(ada, exported):
    pickled = pickle.dumps(ada.episodes(truth=True))
    assert len(pickled) < exported.nbytes / 2
    xarray.testing.assert_equal(pickle.loads(pickled), exported)


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_dask_computes_episodes(ada, exported, scheduler):
    # It is no dependency: merely installed, it changes what `xarray.open_zarr` gives.
    dask = pytest.importorskip("dask")
    chosen = ["proprioception", "truth_toys", "truth_mask"]
    with dask.config.set(scheduler=scheduler, num_workers=1 + (scheduler == "threads")):
        computed = ada.episodes(truth=True)[chosen].chunk(tick=5).compute()
    xarray.testing.assert_equal(computed, exported[chosen])


def test_a_life_of_the_first_release_is_described_and_gains_the_new_truth(real):
    shutil.unpack_archive(FIXTURES / "grown-0.1.0.tar.xz", real.path, filter="data")
    for name in ("parent", "arm"):
        life = api.open_life(name, real.path)
        old, tick = life.episodes(truth=True), life.tick
        assert_explained(old)
        assert "truth_touching" not in old
        new = life.live(tick + 2).episodes(truth=True)
        assert new.truth_looking.recorded_ticks == [tick, tick + 2]
        assert (new.truth_slot_thing[tick:] == -1).any() and not new.truth_slot_thing[:tick].any()
        # The names that were worked out for it are those that the living organism gives.
        assert all(new[axis].equals(old[axis]) for axis in set(old.indexes) - {"tick"})
    assert old.joint.values.tolist() == ["shoulder", "elbow"]


def test_an_old_lifes_episodes_outlast_its_body_file(real):
    shutil.unpack_archive(FIXTURES / "grown-0.1.0.tar.xz", real.path, filter="data")
    before = api.open_life("arm", real.path).episodes(truth=True)
    flip_bit(real.files("arm", "model")[0][1])
    with pytest.warns(UserWarning, match="names are left out"):
        after = api.open_life("arm", real.path).episodes(truth=True)
    assert np.array_equal(after.truth_toys, before.truth_toys)
