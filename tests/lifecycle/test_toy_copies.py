"""A life keeps its toys' images and meshes, whatever becomes of the user's files."""

import shutil

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.agent.test_toy_looks import OBJ
from tests.support.shell import flip_bit
from uema import api
from uema.agent.body import materials, toy_shapes
from uema.agent.toy_files import copies

CARD = '{name = "card", position = [0, 0, 0.4], shape = "flat", motion = "fixed", size = 0.2'
CONFIG = f"""
[scene]
name = "nursery"
toys = [
  {CARD}, image = "art/magenta.png"}},
  {{name = "tent", position = [0, 0.3, 0.3], mesh = "art/tent.obj", image = "art/magenta.png"}},
]
[[schedule]]
tick = 6
set = {{scene.toys = [{CARD}, image = "art/cyan.png"}}]}}
"""
COLOURS = {"magenta": (1, 0, 1), "cyan": (0, 1, 1), "lime": (0, 1, 0)}


@pytest.fixture
def folder(tmp_path):
    """Each file tells where it lay, as real ones do."""
    (art := tmp_path / "secret" / "art").mkdir(parents=True)
    (told := PngImagePlugin.PngInfo()).add_text("File", str(art))
    for colour in COLOURS:
        Image.new("RGB", (8, 8), colour).save(art / f"{colour}.png", pnginfo=told)
    (art / "tent.obj").write_text(f"mtllib {art}/tent.mtl\n{OBJ}")
    (art.parent / "cards.toml").write_text(CONFIG)
    yield art.parent
    forget()


def forget():
    """As in a new process."""
    copies._held.clear()
    copies._copied.cache_clear()
    materials._png.cache_clear()
    toy_shapes._indexed.cache_clear()


def colours_seen(shell, name):
    eyes = api.open_life(name, shell.path).episodes().eye_left.values
    shares = {c: (np.sign(eyes) == rgb).all(-1).mean((1, 2)) for c, rgb in COLOURS.items()}
    return [max(shares, key=lambda colour: shares[colour][tick]) for tick in range(len(eyes))]


def test_a_life_goes_on_branches_and_moves_without_its_files(real, folder, tmp_path):
    config = ("--config", folder / "cards.toml")
    real.live("ada", 3, *config)
    forget()
    real("branch", "ada", "bea", "--set", f"scene.toys.0.image={folder}/art/lime.png")
    Image.new("RGB", (8, 8), "white").save(folder / "art" / "magenta.png")
    assert "lives with scene.toys" in real.refused("start", "ada", "--until=4", *config)
    shutil.rmtree(folder / "art")
    forget()
    real.live("ada", 8, *config)
    assert colours_seen(real, "ada") == 6 * ["magenta"] + 2 * ["cyan"]
    assert [len(real.files(name, "toy")) for name in ("ada", "bea")] == [3, 4]
    real("delete", "ada", "--yes")
    real("pack", "bea", tmp_path / "bea.pack")
    real("unpack", tmp_path / "bea.pack", "--name=cy")
    real("delete", "bea", "--yes")
    forget()
    real.live("cy", 8)
    assert colours_seen(real, "cy") == 3 * ["magenta"] + 3 * ["lime"] + 2 * ["cyan"]
    forget()
    real("video", "cy", "--output", tmp_path / "cy.gif", "--height=120")
    stored = [tmp_path / "bea.pack", *filter(lambda path: path.is_file(), real.path.rglob("*"))]
    assert not [path for path in stored if b"secret" in path.read_bytes()]
    flip_bit(real.files("cy", "toy")[0][1])
    assert "cannot make its toy file again" in real.attempt("verify", "--repair", "--yes").out


def test_a_missing_file_is_refused_at_birth_also_from_a_schedule(uema, folder):
    (folder / "art" / "cyan.png").unlink()
    said = uema.refused("start", "ada", "--until=1", "--config", folder / "cards.toml")
    assert f"cannot read the image '{folder}/art/cyan.png': no such file" in said


def test_a_cohort_notices_that_an_image_has_changed(uema, folder):
    study = folder / "study.toml"
    study.write_text('config = "cards.toml"\nticks = 8\nseeds = [0]\nfigures = ["stage:*"]\n')
    uema("cohort", study, "--jobs=1")
    name = uema.json("list")[0]["name"]
    assert len(uema.files(name, "toy")) == 3
    Image.new("RGB", (8, 8), "white").save(folder / "art" / "cyan.png")
    assert "exists with another schedule" in uema.refused("cohort", study)
