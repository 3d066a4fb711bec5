"""A life's rows widen when a scene brings more toys than they have places for."""

import shutil

import numpy as np

from tests.support.stimuli import CARD, digest
from tests.tools.format_fixture import FIXTURES
from uema import api

TWO = {"scene.toys": [CARD | {"name": "first", "position": [0, 0.3, 0.2]}, CARD]}


def test_each_toy_of_a_body_file_keeps_one_index_as_toys_come_and_go(born, real, tmp_path):
    changes = ((4, {"scene.toys": [CARD]}), (8, TWO), (12, {"scene.without": ["card"]}))
    settings = {"scene.toys": [], "schedule": [{"tick": t, "set": to} for t, to in changes]}
    ada = born("ada", settings)
    with ada.agent() as agent:
        in_memory = agent.step(16).truth_toys
    toys = ada.live(16).episodes(truth=True).truth_toys
    assert toys.toy.values.tolist() == ["puck", "card", "first"] and toys.equals(in_memory)
    there = [np.flatnonzero(each.notnull()).tolist() for each in toys.sel(xyz="x").T]
    assert there == [[*range(16)], [*range(4, 12)], [*range(8, 16)]]
    assert np.ptp(toys.sel(toy="card", xyz="y")[4:12].values) < 1e-6

    for tick in (8, 10):
        assert digest(ada.branch(f"from {tick}", at=tick).live(16)) == digest(ada)
    plain = ada.branch("plain", at=3, settings={"schedule": []}).live(10)
    assert plain.episodes(truth=True).toy.values.tolist() == ["puck"]
    real("compare", "ada", "plain")

    recorded = real.arrays("ada")
    for _, path in real.files("ada", "episodes")[:2]:
        path.unlink()
    real("verify", "ada", "--repair")
    real("pack", "from 10", tmp_path / "pack")
    real("unpack", tmp_path / "pack", "--name=copy")
    assert real.arrays("ada") == recorded == real.arrays("copy")


def test_released_lives_move_to_the_crib_or_get_toys(born, real):
    shutil.unpack_archive(FIXTURES / "grown-0.1.0.tar.xz", real.path, filter="data")
    for name, settings, toy in (("parent", {"scene.name": "crib"}, "ring"), ("arm", TWO, "card")):
        old = api.open_life(name)
        new = old.branch(f"{name} 2", settings=settings).live(old.tick + 4)
        before, after = (life.episodes(truth=True).truth_toys for life in (old, new))
        met = before.toy[before.notnull().any(["tick", "xyz"])]
        assert after[: old.tick].sel(toy=met).equals(before.sel(toy=met))
        assert after.sel(toy=toy, xyz="z").count() == 4 and real.events(new.name, "fault") == []
        assert digest(new.branch(f"{name} 3", at=old.tick + 2).live(new.tick)) == digest(new)
