"""Who can read a home, and how its files and its database are kept safe."""

import fcntl
import os
import stat
from contextlib import closing

import pytest

from uema.storage import daemons, database, files
from uema.storage.database import Database, parse_url
from uema.storage.errors import DatabaseUnavailableError


@pytest.fixture(autouse=True)
def usual_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def modes(*paths):
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


@pytest.mark.parametrize("before", ["absent", "empty", "in use"])
def test_a_new_home_is_private(uema, tmp_path, before):
    mine = uema.path / "notes.txt"
    if before != "absent":
        uema.path.mkdir()
    if before == "in use":
        mine.touch()
    uema.live("a", 10)
    uema("branch", "a", "b")
    uema("pack", "a", tmp_path / "a.pack")
    uema("unpack", tmp_path / "a.pack", "--name=c")
    assert modes(*set(uema.path.rglob("*")) - {mine}) == {0o600, 0o700}
    assert modes(uema.path) == {0o755 if before == "in use" else 0o700}
    assert modes(tmp_path / "a.pack") == {0o644}


def test_a_home_that_others_may_read_stays_so(uema):
    uema.live("a", 10)
    for path in (uema.path, *uema.path.rglob("*")):
        path.chmod(0o750 if path.is_dir() else 0o640)
    (uema.path / "catalogue.sqlite").unlink()
    uema.live("a", 20)
    uema.live("b", 10)
    assert modes(uema.path, *uema.path.rglob("*")) == {0o640, 0o750}


def test_writes_are_flushed_from_the_drives_cache_where_the_system_offers_it(uema, monkeypatch):
    flushed = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda fd, call: flushed.append((os.fstat(fd).st_ino, call))
    )
    path = uema.path.with_name("file")
    with files.replacing(path) as file:
        file.write(b"x")
    assert flushed == [(path.stat().st_ino, 51), (path.parent.stat().st_ino, 51)]
    uema.home.create()
    with uema.home.database.write() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


@pytest.mark.parametrize("new_database", ["postgres"], indirect=True)
def test_a_frozen_writer_does_not_stall_the_home(stored, monkeypatch):
    assert 0 < database.FROZEN_WRITER_SECONDS < daemons.FOREIGN_SILENCE_SECONDS
    stored.live("a", 10)
    with monkeypatch.context() as patch:
        patch.setattr(database, "FROZEN_WRITER_SECONDS", 0.5)
        frozen = stored.home.database.write()
        frozen.__enter__()
    assert stored.live("a", 20)["tick"] == 20
    # A daemon waits and tries again after this error.
    with pytest.raises(DatabaseUnavailableError):
        frozen.__exit__(None, None, None)


@pytest.mark.parametrize("new_database", ["postgres"], indirect=True)
@pytest.mark.parametrize(("query", "seconds"), [("", "2"), ("?connect_timeout=17", "17")])
def test_a_urls_own_connect_timeout_is_honoured(new_database, query, seconds):
    with closing(Database(parse_url(new_database() + query))) as opened, opened.read() as reading:
        used = reading.connection.driver_connection.info.get_parameters()
    assert used["connect_timeout"] == seconds
