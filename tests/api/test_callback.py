"""What a callback does is stored, and the life never needs the callback again."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest

from tests.support.shell import flip_bit
from tests.support.stimuli import digest
from uema import api


def restless(care):
    """It could not be called again: its numbers come from no seed."""
    care.move(
        "card", (0.3, np.random.default_rng().uniform(-0.3, 0.3), 0.2), turn=(0, 0, care.tick)
    )
    if care.tick % 10 == 3:
        care.put_away("puck")
    if care.tick % 10 == 5:
        care.move("puck", (-0.2, 0.2, 0.3))
        care.move("puck", (-0.2, -0.2, 0.05), ticks=6)
        care.log(did="returned the puck", height=np.float32(0.5))


def test_a_life_is_lived_again_branched_packed_and_assessed_without_its_callback(
    born, real, tmp_path
):
    ada = born("ada").live(5).live(25, restless).live(30).live(45, restless)
    episodes = ada.episodes(truth=True)
    assert episodes.truth_callback_move.recorded_ticks == [5, 25, 30, 45]
    asked = episodes.truth_callback_move.sel(callback_number="y")[5:25, 0]
    np.testing.assert_allclose(episodes.truth_toys.sel(toy="card", xyz="y")[6:26], asked, atol=1e-6)
    assert episodes.truth_callback_thing[15, :4].values.tolist() == [3, 2, 2, 0]
    assert "callback returned the puck: height 0.5" in real("history", "ada", "--kind=carer")

    assert "truth_callback_move" in real.arrays("ada")
    real("pack", "ada", tmp_path / "ada.pack")
    real("unpack", tmp_path / "ada.pack", "--name=copy")
    newest = real.files("copy", "checkpoint")[1:]
    for _, path in newest:
        flip_bit(path)
    with api.open_life("copy").agent() as again, ada.agent() as stored:
        assert again.step(2).identical(stored.step(2))

    branch = ada.branch("cut", at=17).live(22)
    assert branch.episodes(truth=True).truth_callback_move.recorded_ticks == [5, 17]
    assert branch.history("carer").tick.tolist() == [5, 15]
    assert branch.episodes(truth=True).truth_toys.sel(toy="puck", xyz="y")[21] < 0
    assert ada.assess("slots.mean_iou", at=41)["slots.mean_iou"] is not None


def test_a_kill_leaves_a_life_that_goes_on_from_its_last_commit(born, real):
    born("ada", {"daemon.checkpoint_every": 10})
    script = """if True:
        import os, uema.api, uema.lifecycle.resources
        uema.lifecycle.resources.usable_cores = lambda: 1
        def callback(care):
            care.move("card", (0.3, care.tick / 100, 0.2))
            if care.tick == 14:
                os.kill(os.getpid(), 9)
        uema.api.open_life("ada").live(20, callback)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    twin = born("twin").live(10, lambda care: care.move("card", (0.3, care.tick / 100, 0.2)))
    assert real.status("ada")["tick"] == 10
    assert real.live("ada", 20)["digest"] == digest(twin.live(20))


def writes_to_the_world(care):
    care.world.data.qpos[0] = 1


def paints(care):
    care.world.model.geom_rgba[:] = 1


def overdoes_it(care):
    for _ in range(33):
        care.put_away("card")


def test_a_failure_is_raised_as_it_is_and_loses_nothing(born):
    faults = [
        (lambda care: 1 / 0, ZeroDivisionError, "division"),
        (lambda care: care.move("kard", (0, 0, 0)), ValueError, "choose from card, puck"),
        (lambda care: care.move("card", (0, np.nan, 0)), ValueError, "position must be 3 numbers"),
        (lambda care: care.log(what={1}), ValueError, "must be JSON"),
        (lambda care: care.memory, ValueError, "keep its state in Python"),
        (writes_to_the_world, ValueError, "changed care.world"),
        (paints, ValueError, "changed care.world"),
        (overdoes_it, ValueError, "at most 32 actions"),
    ]
    schedule = {"schedule": [{"tick": 12, "set": {"lesions.vision": 0.5}}]}
    ada = born("ada", schedule)
    for number, (fault, kind, message) in enumerate(faults, start=1):

        def callback(care, fault=fault, at=4 * number):
            if care.tick == at:
                care.put_away("puck")
                fault(care)

        with pytest.raises(kind, match=message) as raised:
            ada.live(100, callback)
        assert ada.tick == 4 * number and f"kept as at tick {ada.tick}" in raised.value.__notes__[0]
    assert digest(ada.live(40)) == digest(born("calm", schedule).live(40))
    assert len(ada.history("intervention")) == 1


def test_a_callback_that_acts_on_every_tick_takes_little_room(born, real):
    born("ada", {"stages.force_every": None, "mind.lesson_ticks": 400}).live(200, restless)
    [(_, path)] = real.files("ada", "episodes")
    with zipfile.ZipFile(path) as segment:
        sizes = [each.file_size for each in segment.infolist() if "callback" in each.filename]
    assert 0 < sum(sizes) / 200 < 100


def test_a_callback_lays_the_infant_down_and_that_is_lived_again(born):
    settings = {"body.model": "mimo", "scene.toys": []}
    ada = born("ada", settings).live(
        8, lambda care: care.tick == 1 and care.lay_on_back(heading=40)
    )
    with ada.agent(at=7) as agent:
        assert agent.world.handling.holds_infant
