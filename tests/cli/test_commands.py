import json
import os
import shlex
import subprocess
import sys
import unicodedata

import click
import numpy as np
import pytest
import xarray

from uema.cli.main import COMMANDS, uema_agent

ODD_NAME = 'Zoë\'s "[bold]baby" :smile: 100%'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["statis"], "did you mean 'status'"),
        (["start", "--speed"], "No such option"),
        (["start", "../x"], "cannot be a name"),
        (["start", "a\x1b[2J"], r"a\x1b[2J"),
        (["start", "x" * 101], "1 to 100 characters"),
        (["start", "--preset=huge"], "choose from tiny, small, master"),
        (["start", "--seed=one"], "seed must be a whole number"),
        (["start", "--set=mind.slots=9999"], "from 3 to"),
        (["start", "--set=lesions.limb=tail"], "unknown limb"),
        (["start", "--set=schedule={tick: 9, set: {lesions.limb: tail}}"], "unknown limb"),
        (["start", "--until=adult"], "neither a tick nor a stage"),
        (["start", "--for=8"], "not a duration"),
        (["start", "--config=absent.toml"], "no such file"),
        (["start", "--body=absent.xml"], "absent.xml"),
        (["start", "--body=mino"], "unknown body"),
        (["status"], "there are no lives"),
        (["unpack", "absent.pack"], "No such file"),
        (["compare", "a"], "two or more"),
    ],
)
def test_wrong_input_gets_one_line_and_leaves_nothing(uema, arguments, message):
    assert message in uema.refused(*arguments)
    assert not uema.path.exists()


def test_options_that_contradict_a_life_get_the_branch_command_that_would_do_it(uema):
    birth = ("--seed=3", "--scene=nursery", "--set=schedule={tick: 5, set: {scene.name: playroom}}")
    uema.live("my baby", 10, *birth)
    assert uema.live("my baby", 20, *birth)["tick"] == 20
    assert "born with seed=3" in uema.refused("start", "my baby", "--seed=4")
    said = uema.refused("start", "my baby", "--set=scene.without=ball,bell")
    uema(*shlex.split(said.split("`")[1])[1:])
    assert uema.json("config", "NEW")["scene"]["without"] == ["ball", "bell"]


def test_printed_settings_give_birth_to_the_same_life(uema, tmp_path):
    status = uema.live("a", 30, "--seed=7", "--set=schedule={tick: 5, set: {lesions.gate: 1e-7}}")
    (tmp_path / "a.yaml").write_text(uema("config", "a@0"))
    assert uema.live("b", 30, "--config", tmp_path / "a.yaml")["digest"] == status["digest"]


def test_a_name_stays_plain_text_everywhere(uema, tmp_path):
    assert ODD_NAME in uema.attempt("start", ODD_NAME, "--preset=tiny", "--until=50").err
    assert ODD_NAME in uema("branch", unicodedata.normalize("NFD", ODD_NAME) + "@slots", "b")
    for command in (["list"], ["status", "b"], ["history", "b"], ["compare", "b", ODD_NAME]):
        assert ODD_NAME in uema(*command)
    assert uema.status(ODD_NAME)["name"] == ODD_NAME


def test_history_and_dreams_tell_the_story(uema):
    status = uema.live("a", "coherence")
    assert (status["tick"], status["stage"], status["asleep"]) == (160, "coherence", False)
    story = [(entry["tick"], entry["kind"]) for entry in uema.json("history", "a")]
    assert story == [
        *((0, "birth"), (40, "stage"), (80, "stage"), (120, "stage")),
        *((130, "sleep"), (155, "wake"), (160, "stage")),
    ]
    [stage] = uema.json("history", "a", "--kind=stage", "--since=80", "--until=80")
    assert (stage["stage"], stage["forced"], stage["evidence"]) == ("dynamics", True, {"count": 1})
    assert "dynamics (forced)" in uema("history", "a")
    unborn = uema.json("history", "a", "--metric=unborn")
    assert [(entry["tick"], entry["value"]) for entry in unborn] == [
        (t, None) for t in (50, 100, 150)
    ]
    assert "did you mean 'sleep'" in uema.refused("history", "a", "--kind=slep")
    assert [dream["tick"] for dream in uema.json("dreams", "a")] == [130, 140, 150]


def test_status_says_how_long_the_disk_will_last(uema):
    floor = "--set=daemon.min_free_mb=300"
    disk = uema.live("a", 2000, floor, COUNTING_ROW_BYTES="5000")["disk"]
    on_disk = sum(path.stat().st_size for path in uema.path.glob("lives/*/data/*"))
    assert disk["bytes"] == on_disk
    assert disk["bytes_per_simulated_hour"] == pytest.approx(on_disk * 72_000 / 2000, rel=0.01)
    hours = (disk["free_bytes"] - 300e6) / disk["bytes_per_simulated_hour"]
    assert disk["simulated_hours_left"] == pytest.approx(hours, abs=0.1)


@pytest.mark.filterwarnings("error")
def test_an_export_opens_in_xarray(uema, tmp_path):
    uema.live("a", 2000, "--seed=4")
    uema("export", "a", tmp_path / "all.zarr")
    everything = xarray.open_zarr(tmp_path / "all.zarr")
    assert everything.tick.values.tolist() == list(range(2000))
    assert everything.touch.dtype == np.float32 and everything.attrs["seed"] == 4
    assert np.array_equal(everything.touch[:, 0], np.arange(2000) % 7 / 4)
    assert not {"hands", "truth_mask"} & set(everything)

    uema("export", "a", tmp_path / "cut.zarr", "--masks", "--since=140", "--until=300")
    cut = xarray.open_zarr(tmp_path / "cut.zarr")
    assert cut.value.equals(everything.value[140:300]) and "truth_mask" in cut
    dreams = xarray.open_zarr(tmp_path / "cut.zarr", group="dreams")
    assert dreams.slots[:, 0, 0].values.tolist() == [140, 150, 290]
    assert "already exists" in uema.refused("export", "a", tmp_path / "cut.zarr")
    assert "no tick in that range" in uema.refused("export", "a", tmp_path / "x", "--since=2000")


def test_queries_import_neither_torch_nor_mujoco(uema):
    uema.live("a", 60)
    uema("branch", "a", "b")
    script = """
import sys
from uema.cli.main import run
for query in ("list", "status a", "history a"):
    assert run(query.split()) == 0
assert not {"numpy", "pydantic"} & sys.modules.keys()
asked = [f"{query} a" for query in "status history dreams specialists logs config".split()]
for query in ("list", "compare a b", *asked):
    assert run([*query.split(), "--json"]) == 0
assert not {"torch", "mujoco", "zarr", "alembic"} & sys.modules.keys()
"""
    variables = os.environ | uema.variables | {"UEMA_TEST_STAND_IN": ""}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_home_may_stand_before_or_after_the_command(uema, straight):
    straight.live("there", 1)
    for arguments in (["--home", straight.path, "list"], ["list", "--home", straight.path]):
        assert "there" in uema(*arguments)


def test_doctor_tells_where_the_graphs_are_and_how_large(uema, tmp_path):
    folder, cache = tmp_path / "cache" / "graphs", str(tmp_path / "cache")
    assert f"{folder}, 0 cached, 0 bytes" in uema("doctor", UEMA_CACHE=cache)
    (folder / "versions").mkdir(parents=True)
    (folder / "versions" / "a.graph").write_bytes(bytes(1500))
    report = json.loads(uema("doctor", "--json", UEMA_CACHE=cache))
    assert report["graphs"] == {"path": str(folder), "count": 1, "bytes": 1500}
    assert {"onnx", "onnxruntime", "onnxscript"} < report["versions"].keys()


def test_doctor_reports_a_database_that_cannot_be_used(uema):
    uema.live("a", 1)
    (uema.path / "catalogue.sqlite").write_bytes(b"not a database, but long enough to be read" * 9)
    answer = uema.attempt("doctor", "--json")
    report = json.loads(answer.out)
    assert (answer.status, report["database"]["state"]) == (1, "unusable")
    assert len(report["problems"]) == 1 and report["home"]["free_bytes"] > 0
    assert report["versions"]["numpy"] == np.__version__


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example_that_parses(uema, name):
    examples = uema(name, "--help").partition("Examples:")[2].strip().splitlines()
    assert examples
    for example in examples:
        program, command, *arguments = shlex.split(example)
        assert (program, command) == ("uema-agent", name)
        uema_agent.get_command(click.Context(uema_agent), name).make_context(name, arguments)


def test_the_shell_completes_commands_lives_stages_and_settings(uema):
    uema.live("ada", 90)

    def offered(line):
        words = {"COMP_WORDS": f"uema-agent {line}", "COMP_CWORD": str(len(line.split()))}
        variables = os.environ | uema.variables | words | {"_UEMA_AGENT_COMPLETE": "bash_complete"}
        said = subprocess.check_output([sys.executable, "-m", "uema.cli"], env=variables, text=True)
        return [line.partition(",")[2] for line in said.splitlines()]

    assert offered("spec") == ["specialists"] and offered("status a") == ["ada"]
    assert offered("branch ada@d") == ["ada@dynamics"]
    assert offered("branch ada b --set lesions.ho") == ["lesions.hold="]
