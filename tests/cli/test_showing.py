"""The viewer in headless Chromium, and reports, films and charts, on a real `tiny` life."""

import csv
import http.client
import shlex
import shutil
import subprocess
from contextlib import closing
from urllib.parse import quote, urlsplit

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray

from tests.support.shell import GIVE_UP_SECONDS, Shell
from tests.support.specialists import EAGER, born_having_babbled

NAME = "<img src=x onerror=alert(1)> & 'Zoë' #1?%"
TOY = "</script><b>toy"
expect.set_options(timeout=1000 * GIVE_UP_SECONDS / 2)


@pytest.fixture(scope="module")
def uema(tmp_path_factory):
    settings = EAGER | {
        "sleep.asleep_ticks": 25,
        "scene.toys": f"{{name: '{TOY}', position: [0.3, 0, 0.4], colour: [1, 0, 1]}}",
    }
    with closing(Shell(tmp_path_factory.mktemp("shown") / "home", stand_in=False)) as uema:
        with pytest.MonkeyPatch.context() as patch, born_having_babbled():
            patch.setattr("uema.lifecycle.species.usable_cores", lambda: 1)
            uema.live(NAME, 420, *(f"--set={key}={value}" for key, value in settings.items()))
            uema("branch", f"{NAME}@coherence", "den", "--set=scene.name=den")
            uema.live("den", 200)
            uema("assess", NAME, "--only=slots.mean_iou")
        yield uema


@pytest.fixture(scope="module")
def address(uema):
    server = uema.spawn("view", "--port=0", output=subprocess.PIPE)
    return server.stdout.readline().split()[1].rstrip(";")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, troubles = browser.new_page(viewport={"width": 1366, "height": 800}), []
    page.on("pageerror", troubles.append)
    page.on("dialog", lambda dialog: troubles.append(dialog) or dialog.dismiss())
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    local = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda asked: asked.url.startswith(local) or troubles.append(asked.url))
    yield page
    page.close()
    assert not troubles


def scrub(page, tick):
    page.locator("#scrubber").fill(str(tick))
    expect(page.locator("#moment")).to_have_attribute("data-tick", str(tick))


def test_the_page_tells_the_life_and_keeps_its_name_as_text(uema, address, page):
    before = {path: path.stat().st_mtime_ns for path in uema.path.rglob("*")}
    page.goto(address)
    expect(page.locator("#name")).to_have_text(NAME)
    expect(page.locator("#family .children a")).to_have_text(["den"])
    expect(page.locator("#timeline .band.sleep")).to_have_count(len(uema.events(NAME, "sleep")))
    expect(page.locator("#settings")).to_contain_text(TOY)
    expect(page.locator("#minds .bar")).to_have_count(len(uema.json("specialists", NAME)) - 1)
    expect(page.locator("#curves")).to_have_attribute("data-lives", "2")
    expect(page.locator("#curves")).to_contain_text("assessed; baseline: colour")

    scrub(page, 140)
    expect(page.locator("#doing")).to_have_text("imagination · asleep")
    expect(page.locator("#gauges")).to_contain_text("Gate shut0.90")
    asleep = page.locator("#outside").get_attribute("src")
    scrub(page, 170)
    assert page.locator("#outside").get_attribute("src") != asleep
    assert shlex.split(page.locator("#branch").text_content())[2] == f"{NAME}@170"
    expect(page.locator("#source")).to_contain_text(
        "tick 170 under the commands that followed, by the checkpoint at tick 160."
    )
    expect(page.locator("#imagery img")).to_have_count(18)
    expect(page.locator("#seed")).to_contain_text("Dream 1 of")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("() => document.getElementById('moment').dataset.tick > 175")

    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_role("link", name="den", exact=True).click()
    expect(page.locator("#lived")).to_contain_text(f"branched from {NAME} at tick 160")
    page.wait_for_function("() => document.documentElement.scrollWidth <= 375")
    assert before == {path: path.stat().st_mtime_ns for path in uema.path.rglob("*")}


def test_live_mode_shows_ticks_that_are_not_committed_yet(uema, address, page):
    uema("branch", "den", "runs", "--set=daemon.commit_seconds=50")
    uema.daemon("runs")
    try:
        page.goto(f"{address}#runs")
        expect(page.locator("#live")).to_have_attribute("aria-pressed", "true")
        page.wait_for_function("() => document.getElementById('moment').dataset.tick > 200")
        first = int(page.locator("#moment").get_attribute("data-tick"))
        page.wait_for_function(f"() => document.getElementById('moment').dataset.tick > {first}")
        assert uema.status("runs")["committed_tick"] <= first
    finally:
        uema("stop", "runs")
    expect(page.locator("#state")).to_have_text("stopped")
    page.goto("about:blank")
    uema("delete", "runs", "--yes")


def test_foreign_hosts_paths_and_writes_are_refused(uema, address):
    def status(path, method="GET", **headers):
        with closing(http.client.HTTPConnection(urlsplit(address).netloc)) as connection:
            connection.request(method, path, headers=headers)
            return connection.getresponse().status

    assert status("/api/family") == status("/api/family", Host="localhost:9999") == 200
    assert (
        status("/api/family", Host="localhost.example") == status("/", Host="example.test") == 400
    )
    (uema.path.parent / "secret").write_text("outside")
    outside = ("/../secret", "/page.js/../../secret", "/api/life/..", "/catalogue.sqlite")
    for path in (*outside, f"/api/life/{quote(str(uema.path.parent / 'secret'), safe='')}"):
        assert status(path) == 404
    assert status("/api/family", "POST") == 405
    taken = f"--port={urlsplit(address).port}"
    assert "try --port 0" in uema.refused("view", taken, status=1)


def test_a_report_is_one_file_that_tells_the_same_story(uema, page, tmp_path):
    uema("report", NAME, "--with=den", "--moments=3", "--output", tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator("#name")).to_have_text(NAME)
    expect(page.locator("#settings")).to_contain_text(TOY)
    expect(page.locator("#curves")).to_have_attribute("data-lives", "2")
    page.locator("#scrubber").fill("210")
    expect(page.locator("#moment")).to_have_attribute("data-tick", "199")
    expect(page.locator("#imagery img")).to_have_count(18)
    expect(page.locator("#dream img")).not_to_have_count(0)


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


def test_bench_accounts_for_all_the_time_and_leaves_the_life_alone(uema, monkeypatch):
    monkeypatch.setattr("uema.lifecycle.species.usable_cores", lambda: 1)
    monkeypatch.setattr("uema.lifecycle.bench._BODY_TICKS", 20)
    digest, found = uema.status("den")["digest"], uema.json("bench", "den", "--ticks=40")
    parts = {name: value for name, value in found.items() if name.startswith("ms.")}
    assert min(parts.values()) >= 0 and sum(parts.values()) == pytest.approx(found["tick_ms"])
    assert found["tick_vs_physics"] == pytest.approx(found["tick_ms"] / found["physics_ms"])
    assert uema.status("den")["digest"] == digest
