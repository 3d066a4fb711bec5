"""The pictures of a life whose body grows, and that a carer looks after."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.support.lives import unbroken_sleep
from tests.support.real_home import real_home
from uema.cli.viewer import documents
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.pictures.album import Album

LATE = "{name: peg, position: [0.1, 0.2, 0.3], colour: [1, 0, 1], arrives_minutes: 0.01}"


@pytest.fixture(scope="module")
def uema(tmp_path_factory):
    with real_home(tmp_path_factory) as (uema, _), unbroken_sleep():
        uema.live("ada", 200, "--set=body.months_per_hour=1000", f"--set=scene.toys={LATE}")
        yield uema


def test_the_viewer_gives_the_age_and_the_carers_work_on_each_tick(uema):
    album = Album(lineage_at(uema.home, "ada"))
    first, carried, last = (documents.moment(album, tick, (64, 40)) for tick in (0, 25, 199))
    assert first["age_months"] == 1 and last["age_months"] > 2
    assert carried["handled"] and not first["handled"]
    assert album.camera(199, album.row(199)).world.age_months == last["age_months"]
    told = [event["text"] for event in documents.events(album.lineage) if event["kind"] == "carer"]
    assert len(told) == 1 and "brought a new toy" in told[0] and "peg" in told[0]


def test_a_film_tells_the_age_and_what_the_carer_did(uema, tmp_path, monkeypatch):
    texts, text = [], ImageDraw.ImageDraw.text
    monkeypatch.setattr(
        ImageDraw.ImageDraw, "text", lambda *a, **k: texts.append(a[2]) or text(*a, **k)
    )
    uema("video", "ada", "--since=0", "--speed=40", "--height=120", "--output", tmp_path / "a.gif")
    assert any(each.startswith("0 min 02.0 s lived   1.0 months old") for each in texts)
    assert "carer: brought a new toy (toy peg)" in texts
    assert np.asarray(Image.open(tmp_path / "a.gif")).any()
