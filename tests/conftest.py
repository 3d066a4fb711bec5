"""Homes for the tests. With UEMA_TEST_POSTGRES_URL set, storage is also tested on that server."""

import os
import uuid
from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.support.plugin_packages import Site
from tests.support.shell import Shell
from tests.support.stimuli import born as born
from uema.storage.database import parse_url

POSTGRES_URL = os.environ.get("UEMA_TEST_POSTGRES_URL")


@pytest.fixture
def postgres_server():
    if not POSTGRES_URL:
        pytest.skip("UEMA_TEST_POSTGRES_URL names no server")
    engine = sa.create_engine(parse_url(POSTGRES_URL), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def new_database(request, tmp_path):
    """Makes empty databases of one kind, and returns their URLs."""
    if request.param == "sqlite":
        yield lambda: f"sqlite:///{tmp_path / uuid.uuid4().hex}.sqlite"
        return
    server, names = request.getfixturevalue("postgres_server"), []

    def create():
        names.append(f"uema_test_{uuid.uuid4().hex}")
        server.exec_driver_sql(f"CREATE DATABASE {names[-1]}")
        return sa.make_url(POSTGRES_URL).set(database=names[-1]).render_as_string(False)

    yield create
    for name in names:
        server.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def uema(tmp_path):
    """The command line on a new home, with the counting stand-in for an organism."""
    with closing(Shell(tmp_path / "home")) as shell:
        yield shell


@pytest.fixture
def stored(tmp_path, new_database):
    """The same, once on each kind of database."""
    with closing(Shell(tmp_path / "home", new_database())) as shell:
        yield shell


@pytest.fixture
def straight(tmp_path):
    """A second home, for the undisturbed life that a disturbed one must equal."""
    with closing(Shell(tmp_path / "straight")) as shell:
        yield shell


@pytest.fixture
def real(tmp_path, monkeypatch):
    """The real organism. In this process it learns inline, which saves starting a learner."""
    monkeypatch.setattr("uema.lifecycle.resources.usable_cores", lambda: 1)
    with closing(Shell(tmp_path / "real", stand_in=False)) as shell:
        yield shell


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the path of this process, to install stand-in plug-ins into."""
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")
    with closing(Site(tmp_path / "site")) as found:
        yield found
