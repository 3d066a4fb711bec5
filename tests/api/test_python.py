"""The Python API, the examples and the Gymnasium environment, on the real organism."""

import ctypes.util
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib

import gymnasium
import numpy as np
import pytest
import xarray
from gymnasium.utils.env_checker import check_env
from PIL import Image

from tests.support.lives import unbroken_sleep
from tests.support.real_home import real_home
from tests.support.shell import ROOT
from uema import api
from uema.storage.recording import Recording

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    with real_home(tmp_path_factory) as (shell, patch):
        for name, value in shell.variables.items():
            patch.setenv(name, value)
        patch.setenv("MPLBACKEND", "agg")
        yield shell


@pytest.fixture(scope="module")
def ada(shell):
    with unbroken_sleep():
        yield api.start_life("ada", {"preset": "tiny", "seed": 1}).live(until=200)


def test_tables_say_what_the_command_line_says(shell, ada):
    assert ada.history("stage").stage.tolist() == [e["stage"] for e in shell.events("ada", "stage")]
    values = shell.json("history", "ada", "--metric=wellness")
    assert ada.metrics().wellness.to_dict() == {entry["tick"]: entry["value"] for entry in values}
    assert ada.history("fault").empty and ada.assessments().empty
    assert ada.dreams().tick.to_dict() == {1: 154} and len(ada.specialists().motors[0]) == 44
    assert api.lives(shell.path).loc["ada", "tick"] == ada.tick == 200
    with pytest.raises(api.InputError, match="unknown life 'adda'"):
        api.open_life("adda")


def test_episodes_equal_an_export_and_are_read_only_when_used(shell, ada, tmp_path, monkeypatch):
    shell("export", "ada", tmp_path / "ada.zarr", "--masks")
    exported, reads, read = xarray.open_zarr(tmp_path / "ada.zarr", chunks=None), [], Recording.read
    monkeypatch.setattr(Recording, "read", lambda *a: reads.append(a[1:]) or read(*a))
    episodes = ada.episodes()
    assert "truth_pose" not in episodes and not reads
    episodes.eye_left.sel(tick=slice(50, 59)).load()
    assert reads == [(["eye_left"], 50, 60)]
    for cut in (
        {},
        {"tick": -1},
        {"tick": [190, 3, 3], "force": 0},
        {"tick": slice(None, None, -7), "skin_site": [5, 1]},
        {"tick": slice(0, 0)},
    ):
        assert ada.episodes().touch.isel(cut).equals(exported.touch.isel(cut))


def test_a_loaded_agent_steps_as_the_life_did_and_stores_nothing(ada):
    digest, lived = ada.status()["digest"], ada.episodes()
    with ada.agent(at=170) as agent:
        assert agent.step(30).motor.equals(lived.motor.sel(tick=slice(170, None)))
        agent.set({"lesions.vision": 1})
        assert not agent.step().eye_left.any() and agent.tick == 201
        with pytest.raises(api.InputError, match="cannot change after birth"):
            agent.set({"mind.slots": 5})
    assert ada.status()["digest"] == digest


def test_assessing_some_figures_along_a_life_gives_what_assessing_each_tick_does(shell, ada):
    along = shell.json("assess", "ada", "--every=70", "--only=dynamics.vs_copy")
    assert [entry["tick"] for entry in along] == [0, 70, 140, 200]
    alone = ada.assess("dynamics.*", "memory.*", at=140)
    assert along[2] == {"tick": 140, "dynamics.vs_copy": alone["dynamics.vs_copy"]}
    assert ada.assessments()["dynamics.vs_copy"].notna().tolist() == [False, False, True, True]
    assert "unknown figure" in shell.refused("assess", "ada", "--only=dynamic.x")


def test_the_guide_and_the_analysis_example_run(ada, tmp_path, monkeypatch):
    guide = (ROOT / "docs" / "python.md").read_text()
    names = {}
    for block in re.findall(r"```python\n(.*?)```", guide, re.DOTALL):
        exec(block, names)
    assert names["numb"].tick == ada.stages["dynamics"] + 40
    monkeypatch.setattr(sys, "argv", ["analyse_a_life.py", "ada", str(tmp_path / "figure.png")])
    runpy.run_path(EXAMPLES / "analyse_a_life.py")
    assert Image.open(tmp_path / "figure.png").size == (1200, 600)
    assert api.open_life("ada-half-blind").config()["lesions"]["vision"] == 0.5


def test_the_analysis_example_takes_a_young_life_and_replaces_only_its_own_figure(
    shell, tmp_path, monkeypatch
):
    life, figure = api.start_life("young", {"preset": "tiny"}), tmp_path / "figure.png"
    monkeypatch.setattr(sys, "argv", ["analyse_a_life.py", "young", str(figure)])
    runpy.run_path(EXAMPLES / "analyse_a_life.py")
    for stage in ("contingency", "dynamics"):
        life.live(stage)
        runpy.run_path(EXAMPLES / "analyse_a_life.py")
    assert api.open_life("young-half-blind").tick == life.tick
    Image.new("RGB", (1, 1)).save(figure)
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(EXAMPLES / "analyse_a_life.py")
    assert Image.open(figure).size == (1, 1)


def test_the_scene_example_runs(shell, capsys):
    runpy.run_path(EXAMPLES / "add_a_scene.py")
    assert capsys.readouterr().out.splitlines() == [
        "Toys before and after: [6, 7]",
        "The arm's motors: ['shoulder', 'elbow']",
    ]


def test_the_sense_example_gives_a_life_a_new_sense(shell, tmp_path, monkeypatch):
    project = tomllib.loads((EXAMPLES / "add_a_sense" / "pyproject.toml").read_text())["project"]
    ((name, target),) = project["entry-points"]["uema.senses"].items()
    (info := tmp_path / "uema_warmth-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: uema-warmth\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[uema.senses]\n{name} = {target}\n")
    for folder in (tmp_path, EXAMPLES / "add_a_sense"):
        monkeypatch.syspath_prepend(folder)
    life = api.start_life("warm", {"preset": "tiny", "body.senses": [name]}).live(10)
    assert life.episodes().sense_warmth.std("tick").min() > 0
    shell("verify", "warm")
    shutil.rmtree(info)
    assert name in shell("verify", "warm")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", ["mimo", str(EXAMPLES / "table_arm.xml")])
def test_the_environment_passes_gymnasiums_checks(model):
    env = gymnasium.make(
        "uema.agent.body.gym:Infant-v0", body={"model": model}, render_mode="rgb_array"
    )
    check_env(env.unwrapped)
    first, _ = env.reset(seed=0)
    for _ in range(6):
        moved, *_ = env.step(np.full(env.action_space.shape, 0.3, np.float32))
    assert (moved["pose"] - first["pose"]).mean() > 0.1
    with pytest.raises(ValueError, match="finite numbers"):
        env.step(np.zeros(1))


TEXTURED = """<mujoco><asset><texture name="t" type="2d" builtin="checker" width="64" height="64"
  rgb1="1 0 0" rgb2="0 0 1"/><material name="m" texture="t"/></asset><worldbody>
  <geom type="plane" size=".5 .5 .1" material="m"/><camera pos="0 0 1"/>
  <body pos="0 0 .1"><joint name="j"/><geom size=".02"/></body></worldbody>
  <actuator><motor joint="j"/></actuator></mujoco>"""


def test_opengl_eyes_see_textures_and_without_opengl_the_error_is_clear(shell, tmp_path):
    (tmp_path / "floor.xml").write_text(TEXTURED)

    def start(backend):
        options = [f"--body={tmp_path / 'floor.xml'}", "--set=body.renderer=opengl", "--until=2"]
        command = [sys.executable, "-m", "uema.cli", "start", "gl", "--preset=tiny", *options]
        variables = os.environ | {"MUJOCO_GL": backend, "DISPLAY": "", "UEMA_TRACEBACK": ""}
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    refused = start("")
    assert refused.returncode == 2 and refused.stderr.count("\n") == 1, refused.stderr
    assert "MUJOCO_GL=egl or osmesa" in refused.stderr
    if not ctypes.util.find_library("OSMesa"):
        pytest.skip("OSMesa is not installed")
    assert start("osmesa").returncode == 0
    red, _, blue = api.open_life("gl").episodes().eye_left[0].values.astype(int).T
    assert 0.3 < (red > blue + 30).mean() < 0.7 and 0.3 < (blue > red + 30).mean() < 0.7
