"""Patterns, images and meshes on toys, as the infant sees them."""

import struct

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from tests.agent.test_textures import over_a_floor
from tests.tools import toybox
from uema.agent.body.setting_up import new_world
from uema.agent.body.survey import FIRST_TOY
from uema.agent.settings import BodySettings, SceneSettings
from uema.agent.toy_files import copies, meshes
from uema.agent.toy_settings import Toy

RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)
QUARTERS = np.array([[RED, GREEN], [BLUE, YELLOW]], np.uint8).repeat(32, 0).repeat(64, 1)
CORNERS = [(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0), (0, 0, 1)]
FACES = [(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4), (0, 3, 2), (0, 2, 1)]
OBJ = "".join(f"v {x} {y} {z}\n" for x, y, z in CORNERS)
OBJ += "f 1 2 5\nf 2 3 5\nf 3 4 5\nf 4 1 5\nf 1 4 3 2\n"


def toy(**looks):
    return Toy(**{"name": "it", "position": (0.03, 0.02, 0.42), "motion": "fixed"} | looks)


def seen(**looks):
    """The part of the left eye's view that the toy spans, and which of its pixels are the toy."""
    scene = SceneSettings(toys=[toy(size=0.08, **looks)], without=("ball", "burr", "bell", "bird"))
    readings, truth = new_world(BodySettings(eye_pixels=64), scene, None).sense()
    rows, columns = np.nonzero(truth.mask == FIRST_TOY)
    box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    return readings.senses["eye_left"][box], truth.mask[box] == FIRST_TOY


def quarters(view):
    rows, columns = (np.array([1, 3]) * side // 4 for side in view.shape[:2])
    return (255 * (view[rows][:, columns] > 100)).tolist()


def sideways(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, "JPEG", exif=exif)


@pytest.mark.parametrize(
    "save",
    [
        lambda image, path: image.save(path, "PNG"),
        lambda image, path: image.save(path, "GIF"),
        lambda image, path: image.convert("CMYK").save(path, "JPEG"),
        lambda image, path: image.resize((2000, 1000)).save(path, "WEBP"),
        sideways,
    ],
)
def test_a_card_is_upright_unmirrored_and_in_proportion(tmp_path, save):
    save(Image.fromarray(QUARTERS), tmp_path / "my card.PNG")
    view, _ = seen(shape="flat", image=str(tmp_path / "my card.PNG"))
    assert quarters(view) == QUARTERS[::32, ::64].tolist()
    assert view.shape[1] / view.shape[0] == pytest.approx(2, abs=0.35)


def test_an_image_keeps_its_greys_and_shows_the_colour_where_it_is_clear(tmp_path):
    Image.fromarray(np.full((4, 4), 0x4000, np.uint16)).save(tmp_path / "deep.png")
    assert (copies.array_of(toy(image=str(tmp_path / "deep.png")).image)[..., :3] == 64).all()
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(tmp_path / "clear.png")
    view, _ = seen(shape="flat", image=str(tmp_path / "clear.png"), colour=(0, 0, 1))
    assert quarters(view) == [[list(BLUE)] * 2] * 2


def test_a_face_has_two_eyes_above_its_mouth():
    view, _ = seen(shape="flat", pattern="face", colour=(1, 1, 1), width=0.25, height=0.25)
    dark, middle = view.max(2) < 80, view.shape[1] // 2
    marked = dark[dark.any(1)]
    eyes, mouth = marked[1], marked[-3:].any(0)
    assert eyes[:middle].any() and eyes[middle:].any() and not eyes[middle] and mouth[middle]


@pytest.mark.parametrize(
    ("shape", "pattern"),
    [("sphere", "dots"), ("box", "checks"), ("capsule", "waves"), ("cylinder", "stripes"),
     ("flat", "rings"), ("ring", "stripes")],
)  # fmt: skip
def test_a_pattern_shows_both_colours_about_equally(shape, pattern):
    colours = {"colour": (1, 0, 0), "second_colour": (0, 0, 1)}
    view, is_toy = seen(shape=shape, pattern=pattern, repeats=1 + (shape == "flat"), **colours)
    red, green, blue = view[is_toy].T.astype(float)
    assert not green.any() and 0.25 < (red > blue).mean() < 0.75
    assert (red > 3 * blue).any() and (blue > 3 * red).any()


def test_a_mesh_is_the_same_however_it_is_saved():
    corners = np.array(CORNERS, np.float32)[np.array(FACES)]
    rows = (struct.pack("<12fH", 0, 0, 0, *each.ravel(), 0) for each in corners)
    binary = b"solid, says the header".ljust(80) + struct.pack("<I", 6) + b"".join(rows)
    lines = (f"  VERTEX {x:e} {y:e} {z:e}\n" for x, y, z in 1000 * corners.reshape(-1, 3) + 7)
    windows = "\ufeff" + OBJ.replace("f 1 2 5", "usemtl a\nf\t-5//1 -4//1 \\\n-1//1 # one")
    others = [binary, f"solid a\n{''.join(lines)}".encode(), windows.replace("\n", "\r\n").encode()]
    expected = (corners - (0, 0, 0.5)) / 2
    for content in (OBJ.encode(), *others):
        np.testing.assert_allclose(meshes.triangles(content), expected, atol=1e-6)


def test_an_image_lies_on_a_mesh_by_its_texture_coordinates(tmp_path):
    # Seen from below, the infant's right is -y and its up is -x.
    places = "".join(f"vt {(2 - y) / 4} {(2 - x) / 4}\n" for x, y, _ in CORNERS)
    vertices, faces = OBJ[: OBJ.index("f")], np.array(FACES) + 1
    text = vertices + places + "".join(f"f {a}/{a} {b}/{b} {c}/{c}\n" for a, b, c in faces)
    (tmp_path / "tent.obj").write_text(text)
    Image.fromarray(QUARTERS).save(tmp_path / "a.png")
    view, is_toy = seen(mesh=str(tmp_path / "tent.obj"), image=str(tmp_path / "a.png"))
    assert quarters(view) == QUARTERS[::32, ::64].tolist() and is_toy.mean() > 0.8


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("image", None, "no such file"),
        ("image", b"<svg/>", "no PNG, JPEG"),
        ("image", b"GIF89a" + struct.pack("<HH", 9500, 9500) + bytes(3) + b"," + bytes(4)
         + struct.pack("<HH", 9500, 9500) + b"\0\2", "80 megapixels"),
        ("mesh", b"", "no whole OBJ or STL"),
        ("mesh", OBJ.encode("utf-16"), "UTF-8"),
        ("mesh", b"v 0,5 1 2\n", "line 1 is not understood"),
        ("mesh", f"{OBJ}f 1 2 9".encode(), "line 11 names"),
        ("mesh", OBJ.replace("0 0 1", "0 0 0").encode(), "no thickness"),
        ("mesh", OBJ.replace("0 0 1", "0 0 nan").encode(), "not finite"),
        ("mesh", bytes(80) + struct.pack("<I", 50_001) + bytes(50 * 50_001), "50,000 triangles"),
    ],
    ids=range(10),
)  # fmt: skip
def test_a_bad_file_is_refused_with_its_cause(tmp_path, kind, content, cause):
    if content is not None:
        (tmp_path / "given").write_bytes(content)
    with pytest.raises(ValidationError, match=f"cannot read the {kind} .*given.*{cause}"):
        toy(colour=(1, 1, 1), **{kind: str(tmp_path / "given")})


def test_a_mirror_shows_a_pattern():
    card = toy(shape="flat", pattern="stripes", colour=(1, 0, 0), second_colour=(0, 0, 1))
    card = card.model_copy(update={"position": (0.03, 0.2, 0.1), "size": 0.1, "repeats": 1})
    scene = SceneSettings(toys=[card], without=("ball", "burr", "bell", "bird"), mirror=True)
    view = new_world(BodySettings(eye_pixels=64), scene, None).sense()[0].senses["eye_left"]
    red, _, blue = view[view[..., 1] == 0].T.astype(int)
    assert (red > 3 * blue).sum() > 10 and (blue > 3 * red).sum() > 10


@pytest.mark.parametrize("version", [1, 3])
def test_toys_keep_their_looks_beside_a_body_file(tmp_path, version):
    (tmp_path / "tent.obj").write_text(OBJ)
    looks = {"colour": (0, 1, 0), "second_colour": (0, 0, 0), "size": 0.15, "repeats": 1}
    tent = toy(mesh=str(tmp_path / "tent.obj"), pattern="checks", **looks)
    world = new_world(BodySettings(), SceneSettings(toys=[tent]), over_a_floor(version))
    readings, truth = world.sense()
    greens = readings.senses["eye_left"][truth.mask == FIRST_TOY][:, 1]
    assert 0.3 < (greens > 100).mean() < 0.7


def test_in_the_toybox_colour_tells_nothing_and_the_seed_sets_the_courses():
    (toys, eyes, masks, bare, touch), other = toybox.watched(0, 600), toybox.watched(1, 40)
    things = range(FIRST_TOY, FIRST_TOY + toys.index("screen"))
    assert len(things) == 5 and touch.any()
    assert toybox.colour_iou(eyes, np.isin(masks, things)) < 0.5
    hidden = [(bare == thing).any((1, 2)) & ~(masks == thing).any((1, 2)) for thing in things]
    assert np.any(hidden) and all((masks == thing).any() for thing in things)
    assert (masks[9] != other[2][9]).mean() > 0.1
