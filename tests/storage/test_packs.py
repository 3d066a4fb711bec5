import hashlib
import json
import zipfile
from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.support.shell import Shell, flip_bit


@pytest.fixture
def packed(straight, tmp_path):
    straight.live("parent", 400)
    straight("branch", "parent@250", "child", "--set", "lesions.gate=1")
    straight.live("child", 350)
    straight("pack", "child", tmp_path / "child.pack")
    return tmp_path / "child.pack"


def test_a_life_moves_with_what_it_inherited(stored, straight, packed):
    stored("unpack", packed)
    assert stored.arrays("child") == straight.arrays("child")
    for query in (["history"], ["history", "--metric", "loss"], ["dreams"], ["config"]):
        assert stored(*query, "child") == straight(*query, "child")
    assert stored.live("child", 500)["digest"] == straight.live("child", 500)["digest"]
    for home in (stored, straight):
        home("branch", "child@200", "before")
        home("branch", "child@300", "after")
    for name in ("before", "after"):
        assert stored.live(name, 400)["digest"] == straight.live(name, 400)["digest"]
    assert stored.json("verify")["damaged"] == []
    assert "--name" in stored.refused("unpack", packed)
    stored("unpack", packed, "--name", "twin")
    assert stored.status("twin")["tick"] == 350


def rewritten(pack, edit):
    """The pack with an edited manifest, whose own hash is right again."""
    target = pack.with_name("edited.pack")
    with zipfile.ZipFile(pack) as source, zipfile.ZipFile(target, "w") as archive:
        members = {name: source.read(name) for name in source.namelist()}
        [key] = [name for name in members if name.endswith("manifest")]
        manifest = json.loads(members[key].partition(b"\n")[2])
        edit(manifest, members)
        body = json.dumps(manifest).encode()
        members[key] = hashlib.sha256(body).hexdigest().encode() + b"\n" + body
        for name, content in members.items():
            archive.writestr(name, content)
    return target


def rename_a_file(manifest, members):
    members["../../../outside"] = members.pop(manifest["files"][0]["name"])
    manifest["files"][0]["name"] = "../../../outside"


EDITS = {
    "a path as a file's name": rename_a_file,
    "an unlisted member": lambda _, members: members.update({"../outside": b"x"}),
    "a missing member": lambda manifest, members: members.pop(manifest["files"][0]["name"]),
    "other content": lambda manifest, members: members.update({manifest["files"][0]["name"]: b""}),
    "a path as the life's id": lambda manifest, _: manifest["life"].update(id="../outside"),
    "a path as the life's name": lambda manifest, _: manifest["life"].update(name="../outside"),
    "python objects": lambda manifest, _: manifest["life"]["layout"]["tick"].update(dtype="O"),
    "a huge eye": lambda manifest, _: manifest["life"]["config"]["body"].update(eye_pixels=10**6),
}


def test_a_wrong_pack_is_refused_and_leaves_nothing(uema, packed, tmp_path):
    for edit in EDITS.values():
        uema.refused("unpack", rewritten(packed, edit))
    flip_bit(packed)
    assert "damaged" in uema.refused("unpack", packed)
    packed.write_bytes(packed.read_bytes()[:5000])
    assert "cut short" in uema.refused("unpack", packed)
    assert not uema.path.exists() and not list(tmp_path.rglob("outside"))


def test_the_edited_packs_are_refused_for_their_edits_alone(uema, packed):
    uema("unpack", rewritten(packed, lambda manifest, members: None))
    assert uema.status("child")["tick"] == 350


@pytest.mark.parametrize("new_database", ["postgres"], indirect=True)
def test_a_password_reaches_no_file_and_no_output(new_database, tmp_path):
    url = new_database()
    password = sa.make_url(url).password
    assert password, "give the test server a password"
    with closing(Shell(tmp_path / "home", url)) as shell:
        shell.live("a", 100)
        shell("pack", "a", tmp_path / "a.pack")
        shell("export", "a", tmp_path / "a.zarr")
        said = [shell(query, "a", "--json") for query in ("status", "history", "logs", "config")]
        assert password not in "".join(said) + shell("doctor")
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert written and not any(password.encode() in path.read_bytes() for path in written)
