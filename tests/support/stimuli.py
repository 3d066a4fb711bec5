"""A small stored life of a two-jointed arm, with toys that carers and callbacks can move."""

import pytest

from tests.support.lives import ARM
from uema import api
from uema.agent.body import model_file
from uema.agent.body.model_archive import MODEL, Archive

CARD = {"name": "card", "position": [0.3, -0.2, 0.2], "colour": [1, 0, 1], "motion": "fixed"}


@pytest.fixture
def born(real, tmp_path, monkeypatch):
    """Gives birth to such a life, in the home of `real`."""
    for name, value in real.variables.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "arm.xml").write_text(ARM)
    # Without the reader's process, which takes longer than such a life.
    monkeypatch.setattr(model_file, "_read", lambda f: Archive({MODEL: f.read_bytes()}).zipped())
    small = {"preset": "tiny", "body.model": str(tmp_path / "arm.xml"), "body.eye_pixels": 8}
    small |= {"mind.token_updates": 0, "scene.toys": [CARD]}
    return lambda name, settings=None: api.start_life(name, small | (settings or {}))


def digest(life):
    return life.status()["digest"]
