"""Films, strips and charts of a real `tiny` life."""

import csv
from contextlib import closing

import av
import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray

from tests.support.lives import unbroken_sleep
from tests.support.shell import Shell
from tests.support.specialists import EAGER, born_having_babbled
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.reports import curves

NAME = "<img src=x onerror=alert(1)> & 'Zoë' #1?%"
TOY = "</script><b>toy"


@pytest.fixture(scope="module")
def uema(tmp_path_factory):
    settings = EAGER | {
        "sleep.asleep_ticks": 25,
        "scene.toys": f"{{name: '{TOY}', position: [0.3, 0, 0.4], colour: [1, 0, 1]}}",
    }
    home = tmp_path_factory.mktemp("shown") / "home"
    with closing(Shell(home, stand_in=False)) as uema, unbroken_sleep():
        with pytest.MonkeyPatch.context() as patch, born_having_babbled():
            patch.setattr("uema.lifecycle.resources.usable_cores", lambda: 1)
            uema.live(NAME, 420, *(f"--set={key}={value}" for key, value in settings.items()))
            uema("branch", f"{NAME}@coherence", "den", "--set=scene.name=den")
            uema.live("den", 200)
            uema("assess", NAME, "--only=slots.mean_iou")
        yield uema


def test_films_have_a_frame_for_each_tick_and_show_the_eyes_shutting(uema, tmp_path):
    options = ("--since=126", "--until=134", "--height=180", "--output")
    for name in ("a.gif", "a.mp4"):
        uema("video", "den", *options, tmp_path / name)
        with av.open(tmp_path / name) as film:
            frames = [frame.to_ndarray(format="rgb24") for frame in film.decode(video=0)]
        assert [bool(frame[:30, -50:].mean() < 10) for frame in frames] == [False] * 4 + [True] * 4
    assert "must end in .mp4 or .gif" in uema.refused("video", "den", *options, tmp_path / "a.avi")
    assert "no tick in that range" in uema.refused("video", "den", "--since=200")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.gif", "a.mp4"]


def test_specialists_are_listed_shown_and_silenced(uema):
    root, first, *others = minds = uema.json("specialists", NAME)
    assert [mind["parent"] is None for mind in minds] == [True, False, *[False] * len(others)]
    assert len(root["motors"]) == 44 and set(first["motors"]) < set(root["motors"])
    born = uema.events(NAME, "specialist")[0]
    assert (first["born_tick"], first["evidence"]) == (born["tick"], born["evidence"])
    assert f"─ 1 {first['part']}" in uema("specialists", NAME)
    assert first["motors"][0] in uema("specialists", NAME, 1)
    assert uema.json("specialists", f"{NAME}@{born['tick']}") == [root]
    assert "unknown specialist '9'" in uema.refused("specialists", NAME, 9)
    assert "unknown specialist '9'" in uema.refused("branch", NAME, "x", "--set=lesions.silence=9")
    assert "cannot silence 'arm'" in uema.refused("branch", NAME, "x", "--set=lesions.silence=arm")
    uema("branch", NAME, "x", "--set=lesions.silence=1")
    assert uema.json("specialists", "x", 1)["state"] == "silenced"
    uema("delete", "x", "--yes")


def test_a_dream_is_drawn_as_a_strip(uema, tmp_path):
    (dream,) = uema.json("dreams", NAME, 1, "--picture", tmp_path / "dream.png")
    assert dream["twitch"].endswith(("arm", "leg")) and max(dream["nearest_ticks"]) < dream["tick"]
    frames = np.asarray(Image.open(tmp_path / "dream.png"))[20:110, 110:]
    assert len(np.unique(frames.reshape(-1, 3), axis=0)) > 4
    assert "has had" in uema.refused("dreams", NAME, 99)


def test_a_metric_goes_to_the_terminal_to_csv_and_to_tensorboard(uema, tmp_path):
    values = {e["tick"]: e["value"] for e in uema.json("history", NAME, "--metric=gate")}
    drawn = uema("history", NAME, "--metric=gate", "--output", tmp_path / "gate.csv").splitlines()
    assert drawn[1].split()[0] == f"{max(values.values()):.3g}" and drawn[1].rstrip("⠀")[-1] != "│"
    with (tmp_path / "gate.csv").open() as file:
        assert {int(row["tick"]): float(row["value"]) for row in csv.DictReader(file)} == values

    uema("export", NAME, "--tensorboard", tmp_path / "runs")
    (events,) = (tmp_path / "runs" / NAME).iterdir()
    written = {
        (value.tag, event.step): make_ndarray(value.tensor).item()
        for event in EventFileLoader(str(events)).Load()
        for value in event.summary.value
    }
    assert {step: v for (tag, step), v in written.items() if tag == "gate"} == pytest.approx(values)
    assert written["assess/slots.mean_iou", 420] > 0.5
    assert "already exists" in uema.refused("export", NAME, "--tensorboard", tmp_path / "runs")


def test_an_assessment_is_a_curve_with_its_baseline(uema):
    (found,) = curves.compared([lineage_at(uema.home, NAME)], 0, 420)["lives"].values()
    (curve,) = (curve for curve in found["curves"] if curve["source"] == "assessed")
    figure = uema.json("assess", NAME, "--only=slots.mean_iou")["slots.mean_iou"]
    assert curve["points"] == [(420, pytest.approx(figure, rel=1e-4))]
    assert curve["baseline_title"] == "colour"


def test_bench_accounts_for_all_the_time_and_leaves_the_life_alone(uema, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("uema.lifecycle.resources.usable_cores", lambda: 1)
    monkeypatch.setattr("uema.lifecycle.reports.bench._BODY_TICKS", 20)
    digest, found = uema.status("den")["digest"], uema.json("bench", "den", "--ticks=40")
    parts = {name: value for name, value in found.items() if name.startswith("ms.")}
    assert min(parts.values()) >= 0 and sum(parts.values()) == pytest.approx(found["tick_ms"])
    assert found["tick_vs_physics"] == pytest.approx(found["tick_ms"] / found["physics_ms"])
    assert found["ppo_vs_physics"] == pytest.approx(found["ppo_tick_ms"] / found["physics_ms"])
    assert found["updates_per_tick.body_model"] > 0 < found["updates_per_tick.dynamics"]
    assert found["episode_mb_per_hour"] > found["checkpoint_mb"] > 0
    assert found["ppo_vs_physics"] > 1 and not list(tmp_path.glob("SB3*"))
    assert uema.status("den")["digest"] == digest
