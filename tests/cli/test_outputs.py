"""No command writes over a file that is not its own kind of output."""

import os
import tarfile

import pytest
from matplotlib.figure import Figure
from PIL import Image

from tests.support.real_home import real_home
from tests.support.shell import ROOT
from uema.lifecycle import output_kinds, outputs
from uema.lifecycle.errors import InputError

STUDY = """seeds = [0]
ticks = 0
figures = ["stage:*"]
settings.preset = "tiny"
"""
CONTRAST = """arms = { a = {}, b = {} }
contrast = { figure = "stage:dynamics", arm = "a", against = "b", smallest = 1 }
"""
#: A command, and a file that it writes.
WRITERS = [
    ("history ada --output out.csv", "out.csv"),
    ("history ada --metric wellness --output out.csv", "out.csv"),
    ("history ada --kind fault --output out.csv", "out.csv"),
    ("compare ada ada@100 --output out.csv", "out.csv"),
    ("compare ada ada@100 --output out.json", "out.json"),
    ("assess ada --only readings.* --picture out.png", "out.png"),
    ("dreams ada --picture out.png", "out.png"),
    ("report ada --moments 2", "ada.html"),
    ("video ada --since 198 --height 120", "ada.mp4"),
    ("video ada --since 198 --height 120 --output out.gif", "out.gif"),
]
KINDS = [kind for kind in vars(output_kinds).values() if isinstance(kind, output_kinds.Kind)]


def users_own(path):
    """A sound file of that type, as other programs write them."""
    if path.suffix in (".png", ".pdf"):
        Figure(figsize=(5.5, 1)).savefig(path, dpi=300)
    elif path.suffix == ".gif":
        Image.new("RGB", (192, 120)).save(path)
    else:
        texts = {
            ".csv": "tick,kind,mass\r\n1,stage,2\r\n",
            ".json": '{"lives": [], "verdict": "mine"}',
            ".html": "<!doctype html><title>uema-agent</title><p>My notes on window.REPORT",
        }
        path.write_text(texts.get(path.suffix, "<mujoco/>"))
    return path.read_bytes()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    with real_home(tmp_path_factory) as (shell, _):
        shell.live("ada", 200)
        yield shell


@pytest.mark.parametrize(("command", "name"), WRITERS)
def test_a_command_replaces_its_own_output_and_no_other_file(lived, folder, command, name):
    path = folder / name
    mine = users_own(path)
    assert f"{name} already exists" in lived.refused(*command.split())
    assert path.read_bytes() == mine
    path.unlink()
    lived(*command.split())
    [kind] = [kind for kind in KINDS if kind.recognises(path)]
    assert not kind.is_marked or kind.mark.encode() in path.read_bytes()
    outputs.check(path, kind)
    assert list(folder.iterdir()) == [path]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cohort s.toml", "s.csv"),
        ("cohort s.toml --output arm.xml", "arm.xml"),
        *(("cohort s.toml", f"s-contrast.{suffix}") for suffix in ("json", "pdf", "png")),
        *(("experiment all --output .", f"sleep.{s}") for s in ("json", "csv", "pdf", "png")),
        ("experiment self --quick --output .", "self-quick.csv"),
        ("experiment self --output notes", "notes"),
    ],
)
def test_a_study_is_refused_before_any_life_is_born(uema, folder, command, name):
    (folder / "s.toml").write_text(STUDY + CONTRAST)
    mine = users_own(folder / name)
    assert name in uema.refused(*command.split())
    assert (folder / name).read_bytes() == mine and not uema.path.exists()


def test_a_cohort_replaces_its_own_files_but_never_its_study(uema, folder):
    (folder / "s.toml").write_text(STUDY + CONTRAST)
    assert "s.toml already exists" in uema.refused("cohort", "s.toml", "--output=s.toml")
    uema("cohort", "s.toml")
    (folder / "s-contrast.json").unlink()
    uema("cohort", "s.toml")
    assert "not a history table" in uema.refused("history", "s-a-0", "--output=s.csv")


def test_the_outputs_of_the_first_release_are_known(folder):
    with tarfile.open(ROOT / "tests" / "fixtures" / "outputs" / "0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    known = {p.name: [kind.name for kind in KINDS if kind.recognises(p)] for p in folder.iterdir()}
    assert known == {
        "a.png": ["picture of slots"],
        "d.png": ["picture of a dream"],
        "s.csv": ["cohort table"],
        "s-contrast.json": ["verdict"],
        **{name: ["film"] for name in ("ada.mp4", "v.gif")},
        **{name: ["comparison"] for name in ("c.csv", "c.json")},
        **{name: ["history table"] for name in ("h.csv", "m.csv")},
        **{f"s-contrast.{suffix}": ["figure of a verdict"] for suffix in ("pdf", "png")},
    }


def test_links_are_followed_and_only_files_are_replaced(uema, folder):
    uema.live("a", 50)
    link, target = folder / "link.csv", folder / "target"
    link.symlink_to(target)
    assert "leads nowhere" in uema.refused("history", "a", "--output", link)
    mine = users_own(target)
    assert "already exists" in uema.refused("history", "a", "--output", link)
    assert target.read_bytes() == mine
    target.write_text("")
    target.chmod(0o600)
    uema("history", "a", "--output", link)
    assert link.is_symlink() and "birth" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o600
    os.mkfifo(folder / "pipe.csv")
    (folder / "folder.csv").mkdir()
    for name in ("pipe.csv", "folder.csv"):
        assert "already exists" in uema.refused("history", "a", "--output", name)


def test_nothing_is_written_among_the_files_of_a_home(uema, folder):
    uema.live("a", 50)
    (folder / "s.toml").write_text(STUDY)
    [life] = uema.home.folders()
    (folder / "data").symlink_to(life.data)
    for command in (
        ("cohort", "s.toml", "--output", uema.path / "lock"),
        ("cohort", "s.toml", "--output", uema.path / "catalogue.sqlite-journal"),
        ("experiment", "self", "--output", life.path / "figures"),
        ("history", "a", "--output", "data/out.csv"),
        ("export", "a", life.data / "out.zarr"),
        ("pack", "a", uema.path / "lives" / "a.pack"),
    ):
        assert "among the files of the home" in uema.refused(*command)
    uema("history", "a", "--output", uema.path / "out.csv")


def test_a_file_that_appears_during_the_work_is_kept(folder):
    path = folder / "out.html"
    with pytest.raises(InputError), outputs.writing(path, output_kinds.REPORT) as file:
        file.write(b"ours")
        mine = users_own(path)
    assert path.read_bytes() == mine
    path.unlink()
    with pytest.raises(InputError), outputs.appearing(path) as temporary:
        temporary.write_text("ours")
        users_own(path)
    assert path.read_bytes() == mine and list(folder.iterdir()) == [path]
