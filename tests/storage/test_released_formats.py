"""A home from each release, made by `make fixture`, must open and go on living."""

import shutil

from tests.tools.format_fixture import FIXTURES


def test_every_released_format_opens_and_continues(real):
    archives = sorted(FIXTURES.glob("home-*.tar.xz"))
    assert archives
    for archive in archives:
        shutil.rmtree(real.path, ignore_errors=True)
        shutil.unpack_archive(archive, real.path, filter="data")
        assert real.json("verify")["damaged"] == []
        history, recorded = real.json("history", "child"), real.arrays("child")
        assert {"birth", "stage", "sleep", "branch", "intervention"} <= {e["kind"] for e in history}

        tick = real.status("child")["tick"]
        assert real.live("child", tick + 40)["tick"] == tick + 40
        assert real.arrays("child", f"--until={tick}") == recorded

        # Its manifests must stay readable too.
        history = real.json("history", "child")
        (real.path / "catalogue.sqlite").unlink()
        assert real.json("history", "child") == history
