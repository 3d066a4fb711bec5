import shutil
import socket
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from tests.support.shell import Shell, flip_bit
from uema.lifecycle.lives.names import life_named
from uema.storage import catalogue, schema
from uema.storage.errors import BusyError
from uema.storage.records import Commit, EventRecord
from uema.storage.writer import taking_over


def raise_family(shell):
    shell.live("a", 300)
    shell.live("a", 400)
    shell("branch", "a@170", "b", "--set", "lesions.gate=1")
    shell.live("b", 350)
    shell("branch", "b@200", "c")
    shell("delete", "b", "--yes")


def everything_known(shell):
    lasting = ("name", "tick", "stage", "digest", "parent", "metrics")
    return [
        [life[key] for key in lasting]
        + [shell.json(query, life["name"]) for query in ("history", "dreams", "config")]
        + [shell.json("history", life["name"], "--metric", "loss"), shell.arrays(life["name"])]
        for life in shell.json("list")
    ]


def test_the_migrations_build_the_declared_schema(stored):
    stored.home.create()
    with stored.home.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    config = Config()
    config.set_main_option("script_location", "uema.migrations:.")
    revisions = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    assert tuple(reversed(revisions)) == schema.REVISIONS


def test_a_database_from_a_newer_version_is_refused_untouched(stored):
    stored.live("a", 10)
    with stored.home.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    def rows():
        with stored.home.database.read() as connection:
            tables = sa.inspect(connection).get_table_names()
            return [connection.exec_driver_sql(f"SELECT * FROM {t}").all() for t in sorted(tables)]

    before = rows()
    for command in (["start", "a"], ["start", "new"], ["list"], ["gc", "--yes"], ["rebuild"]):
        assert "newer uema-agent" in stored.refused(*command, status=1)
    assert rows() == before


def test_another_homes_database_is_refused(stored, new_database, tmp_path):
    stored.live("a", 10)
    with closing(Shell(tmp_path / "other", new_database())) as other:
        other.live("b", 10)
    for command in (["list"], ["start", "x"], ["gc", "--yes"], ["rebuild"]):
        said = stored.refused(*command, status=1, UEMA_DATABASE_URL=other.database_url)
        assert "does not belong to the home" in said
    assert stored.json("verify")["damaged"] == []


def test_an_empty_database_is_filled_from_the_manifests_only_on_request(stored, new_database):
    raise_family(stored)
    known = everything_known(stored)
    with closing(Shell(stored.path, new_database())) as moved:
        for command in (["list"], ["gc", "--yes"], ["start", "a"]):
            assert "uema-agent rebuild" in moved.refused(*command, status=1)
        moved("rebuild")
        assert everything_known(moved) == known
        assert moved.live("c", 250)["tick"] == 250
    assert "does not belong" in stored.refused("gc", "--yes", status=1)


def test_forgetting_the_url_does_not_start_a_second_catalogue(stored):
    stored.live("a", 10)
    assert "UEMA_DATABASE_URL" in stored.refused("start", "a", status=1, UEMA_DATABASE_URL="")
    assert not (stored.path / "catalogue.sqlite").exists()


def test_the_homes_own_catalogue_comes_back_by_itself(uema):
    raise_family(uema)
    known = everything_known(uema)
    (uema.path / "catalogue.sqlite").unlink()
    assert "lists none of the lives" in uema.refused("gc", "--yes", status=1)
    assert everything_known(uema) == known


def test_a_damaged_catalogue_or_identity_is_rebuilt(uema):
    uema.live("a", 140)
    known = everything_known(uema)
    for file in ("catalogue.sqlite", "identity"):
        flip_bit(uema.path / file, 0)
        assert "rebuild" in uema.refused("status", "a", status=1)
        uema("rebuild")
        assert everything_known(uema) == known


def test_a_catalogue_from_a_backup_deletes_nothing_and_catches_up(uema, tmp_path):
    uema.live("old", 60)
    backup = shutil.copy(uema.path / "catalogue.sqlite", tmp_path)
    raise_family(uema)
    known = everything_known(uema)
    shutil.copy(backup, uema.path)
    for command in (["gc", "--yes"], ["delete", "old", "--yes"]):
        assert "older than the home" in uema.refused(*command, status=1)
    uema("rebuild")
    assert everything_known(uema) == known


@pytest.mark.parametrize("meanwhile", [(), ("verify", "--repair")])
def test_a_lost_manifest_costs_a_rebuild_its_own_commit_until_it_is_back(uema, meanwhile):
    for tick in (200, 300, 400):
        uema.live("a", tick)
    [(file, path)] = [pair for pair in uema.files("a", "episodes") if pair[0].start == 200]
    known, folder = everything_known(uema), uema.home.folder(file.life_id)
    manifest = folder.manifest_path(file.serial)
    flip_bit(manifest)
    (uema.path / "catalogue.sqlite").unlink()
    uema("rebuild")
    assert everything_known(uema) == known  # Its copy stood in.

    shutil.rmtree(folder.copies)
    (uema.path / "catalogue.sqlite").unlink()
    assert "manifests could not be used" in uema.refused("rebuild", status=1)
    uema.live("a", 400)
    assert [event["dropped"] for event in uema.events("a", "intervention")] == [[[200, 300]]]
    uema("gc", "--yes")
    if meanwhile:
        assert f"{path.name} is taken up again" in uema(*meanwhile)

    flip_bit(manifest)
    assert "rebuild" in uema.refused("verify", status=1)
    uema("rebuild")
    assert everything_known(uema)[0][-4:] == known[0][-4:]
    uema("verify")


def test_a_newest_manifest_that_cannot_be_read_is_not_written_over(uema):
    uema.live("a", 200)
    digest = uema.live("a", 300)["digest"]
    [folder] = uema.home.folders()
    newest = folder.manifest_path(folder.serials()[-1])
    shutil.rmtree(folder.copies)
    flip_bit(newest)
    (uema.path / "catalogue.sqlite").unlink()
    assert "newest manifest" in uema.refused("start", "a", "--until=250", status=1)
    assert "--yes" in uema.refused("verify", "--repair", status=1)
    uema("verify", "--repair", "--yes")
    uema.live("a", 250)
    uema("gc", "--yes")
    flip_bit(newest)
    assert "'a-2'" in uema("verify", "--repair")
    assert (uema.status("a")["tick"], uema.live("a-2", 300)["digest"]) == (250, digest)


def test_a_commit_whose_answer_was_lost_is_not_entered_twice(stored):
    stored.live("a", 10)
    with taking_over(stored.home, life_named(stored.home, "a"), "stopped") as writer:
        life = writer.next_life()
        commit = Commit(life, events=(EventRecord(life.id, life.serial, 10, 10, "fault", {}),))
        writer.publish(commit)
        writer.publish(commit)
    assert len(stored.events("a", "fault")) == 1


def test_a_writer_that_was_taken_over_can_no_longer_commit(stored):
    stored.live("a", 10)
    life = life_named(stored.home, "a")
    with taking_over(stored.home, life, "running") as writer:
        with stored.home.database.write() as connection:
            connection.execute(sa.update(schema.daemons).values(owner="other", host="elsewhere"))
        with pytest.raises(BusyError, match="taken over by a daemon on elsewhere"):
            writer.publish(Commit(writer.next_life()))
        assert writer.folder.serials()[-1] == life.serial
    assert "already running in process" in stored.refused("start", "a", status=1)
    with stored.home.database.write() as connection:
        connection.execute(sa.update(schema.daemons).values(heartbeat_at=0))
        assert catalogue.life_by_id(connection, life.id) == life
    assert stored.status("a")["state"] == "crashed"
    assert stored.live("a", 20)["tick"] == 20


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://baby:s3cr3t@127.0.0.1:{port}/db",
        "postgresql://baby@127.0.0.1:{port}/db?password=s3cr3t",
        "postgresql://baby:a@s3cr3t@127.0.0.1:{port}/db",
        "postgresql://baby:s3cr3t/db",
        "postgresql:/baby:s3cr3t@127.0.0.1/db",
        "mysql://baby:s3cr3t@127.0.0.1/db",
    ],
)
def test_no_message_repeats_a_password(uema, url):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        url = url.format(port=closed_port.getsockname()[1])
        for command in (["list"], ["start"]):
            answer = uema.attempt(*command, UEMA_DATABASE_URL=url)
            assert answer.status and "database" in answer.err
            assert "s3cr3t" not in answer.out + answer.err
    assert not uema.path.exists()
