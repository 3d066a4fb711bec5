"""A plug-in's settings: read by its own class, stored whole, and queried without it."""

import sys

import pytest

from tests.support.plugin_packages import DRIVE
from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError

DEFAULTS = {"weight": 0.5, "hidden": 16, "rule": "error", "T_max": None}
DEFAULTS["net"] = {"width": 8, "depth": 2}
ON = "--set=mind.drives=keen"
SCHEDULED = """
preset = "tiny"
components.keen.hidden = 4
[[schedule]]
tick = 40
set = { components.keen.weight = "2" }
[[schedule]]
tick = 20
set = { mind.drives = ["keen"] }
"""


def born_with(*words):
    return configuration.config_at_birth(configuration.changes_from_words(words))


def settings(uema, moment):
    return uema.json("config", moment)["components"].get("keen")


def test_words_and_files_in_any_order_and_spelling_give_one_config(site, tmp_path):
    site.install()
    words = ["Components.Keen.HIDDEN=3e1", "components.keen.t-max=1_000", "mind.drives=KEEN"]
    words += ["components.keen.rule=Count_Based", "components.keen.net.width=010"]
    (file := tmp_path / "c.yaml").write_text(
        "components:\n  keen: {net: {width: 10}, rule: count-based, T_max: 1000}\n"
        "  keen.hidden: 30\nmind: {drives: [keen]}\n"
    )
    config = configuration.config_at_birth(configuration.changes_from_file(file))
    assert config == born_with(*words) == born_with(*reversed(words))
    wanted = {"hidden": 30, "T_max": 1000, "rule": "count-based", "net": {"width": 10, "depth": 2}}
    assert config.model_dump()["components"]["keen"] == DEFAULTS | wanted


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("components.keen.weight=11", "components.keen.weight must be a number from 0 to 10"),
        ("components.keen.hidden=1.5", "components.keen.hidden must be a whole number"),
        ("components.keen.wieght=1", "did you mean 'components.keen.weight'"),
        ("components.kean.weight=1", "did you mean 'components.keen.weight'"),
        ("keen.weight=1", "did you mean 'components.keen.weight'"),
        ("components.keen=1", "is a group of settings"),
        ("mind.drives= components.keen.weight=1", "'keen' is not switched on.* mind.drives"),
        ("mind.drives=kean", "unknown drive 'kean'; installed: .*did you mean 'keen'"),
        ("mind.dynamics=keen", "'keen' is a drive, which mind.drives chooses"),
        ("mind.probes=plain components.plain.x=1", "the probe 'plain' has no settings"),
        ("mind.probes=three", "must be a class"),
        ("body.senses=numb", "is no uema.agent.senses.Sense"),
        ("mind.probes=broken", "'broken' of bad cannot be imported: ModuleNotFoundError.*jaxx"),
        ("mind.probes=twice", "bad and keen_pack both supply a probe 'twice'"),
        ("mind.drives=plain mind.probes=plain", "names both a drive and a probe"),
        ("mind.probes=memory", "needs another name: a built-in part has this one"),
        ("mind.drives=novelty", "'novelty' of keen_pack needs another name"),
        ("mind.probes=My.probe", "needs another name: up to 40 lower-case"),
        ("schedule=[{tick:\t5,set:\t{components.keen.hidden:\t2}}]", "tick 5: .* cannot change"),
        ("schedule=[{tick:\t5,set:\t{components.keen.weight:\t20}}]", "tick 5: .* from 0 to 10"),
    ],
)
def test_what_is_wrong_is_named(site, words, message):
    probes = dict.fromkeys(["plain", "twice", "memory", "My.probe"], "Plain")
    site.install(
        drives={"keen": "Keen", "plain": "Plain", "novelty": "Plain"},
        probes=probes | {"three": "not_a_class"},
        senses={"numb": "Plain"},
    )
    site.install("bad", source="import jaxx", probes={"broken": "X", "twice": "X"})
    with pytest.raises(InputError, match=message):
        born_with("mind.drives=keen", *words.replace(" ", "\n").replace("\t", " ").split("\n"))


def test_new_defaults_never_change_a_life_and_the_same_options_still_start_it(site, uema):
    site.install()
    options = ON, "--set=components.keen.hidden=4"
    uema.live("a", 10, *options)
    newer = DRIVE.replace("setting(0.5", "setting(0.9").replace(
        "rule:", "age: int = 1\n        rule:"
    )
    site.install(version="2.0", source=newer)
    uema.live("a", 20, *options)
    assert settings(uema, "a") == DEFAULTS | {"hidden": 4}
    said = uema.refused("start", "a", "--until=1", "--set=components.keen.weight=0.9")
    assert "lives with components.keen.weight=0.5" in said
    assert "born with" in uema.refused("start", "a", "--until=1", "--set=components.keen.hidden=5")

    uema("branch", "a", "b", "--set=components.keen.age=3")
    uema("branch", "b@15", "c", "--set=components.keen.weight=1")
    assert settings(uema, "c") == DEFAULTS | {"hidden": 4, "weight": 1, "age": 1}


def test_a_branch_adds_changes_and_removes_a_drive_and_queries_need_no_import(site, uema, tmp_path):
    site.install()
    uema.live("a", 10)
    uema("branch", "a", "b", "--set=components.keen.hidden=4", ON)
    uema.live("b", 20)
    for fixed in ("hidden", "net.depth"):
        said = uema.refused("branch", "b", "c", f"--set=components.keen.{fixed}=5")
        assert f"components.keen.{fixed} cannot change" in said
    uema("branch", "b", "c", "--set=components.keen.net.width=3")
    uema.live("c", 30)
    uema("branch", "c", "d", "--set=mind.drives=")
    (file := tmp_path / "c.yaml").write_text(uema("config", "c"))
    uema("start", "copy", "--config", file, "--until=1")

    del sys.modules["keen_pack"]
    first = DEFAULTS | {"hidden": 4}
    second = first | {"net": {"width": 3, "depth": 2}}
    assert [settings(uema, f"d@{t}") for t in (9, 19, 29, 30)] == [None, first, second, None]
    assert settings(uema, "copy") == second
    assert uema.json("compare", "a", "b")["settings"]["components.keen.hidden"] == {
        "a": None,
        "b": 4,
    }
    assert "components.keen.hidden - -> 4" in uema("history", "d")
    assert "keen" in uema("status", "c") and "keen_pack" not in sys.modules


def test_a_scheduled_drive_keeps_the_defaults_of_the_day_it_was_scheduled(site, uema, tmp_path):
    site.install()
    (file := tmp_path / "c.toml").write_text(SCHEDULED)
    uema.live("a", 10, "--config", file)
    site.install(source=DRIVE.replace("setting(0.5", "setting(0.9"))
    uema.live("a", 30, "--config", file)
    uema.live("a", 50, "--config", file)
    uema.live("a", 60, "--config", file)
    first = DEFAULTS | {"hidden": 4}
    assert [settings(uema, f"a@{t}") for t in (20, 21, 41)] == [None, first, first | {"weight": 2}]
    assert [(e["tick"], e["change"]) for e in uema.events("a", "plugin")] == [(20, "added")]
    uema("branch", "a@25", "b")
    assert uema.live("b", 60)["digest"] == uema.status("a")["digest"]
    file.write_text(SCHEDULED.replace("hidden = 4", "hidden = 5"))
    assert "components.keen.hidden=4" in uema.refused("start", "a", "--until=1", "--config", file)


def test_a_study_checks_the_settings_of_a_plug_in(site, uema, tmp_path):
    site.install()
    uema.live("s-x-0", 10, ON, "--set=components.keen.weight=2")
    text = "seeds: [0]\nticks: 10\nsettings: {preset: tiny, mind.drives: keen}\narms:\n  x:\n"
    for weight, message in ((20, "from 0 to 10"), (3, "another components.keen.weight")):
        (tmp_path / "s.yaml").write_text(f"{text}    components.keen.weight: {weight}\n")
        assert message in uema.refused("cohort", tmp_path / "s.yaml")


def test_the_installed_plug_ins_are_listed_with_their_settings_or_their_problem(site, uema):
    source = "from uema.agent.interfaces import Drive" + DRIVE.replace("Keen:", "Keen(Drive):")
    site.install(source=source, drives={"keen": "Keen", "three": "not_a_class", "plain": "Plain"})
    listed = {each["name"]: each for each in uema.json("plugins")}
    assert listed["causal"]["built_in"] and "must be a class" in listed["three"]["problem"]
    keen = listed["keen"]
    assert keen["problem"] is None and "does not extend Drive" in listed["plain"]["problem"]
    assert (keen["kind"], keen["package"], keen["version"]) == ("drive", "keen_pack", "1.0")
    assert [s["key"] for s in keen["settings"] if s["fixed"]] == [
        "components.keen.hidden",
        "components.keen.net.depth",
    ]
    assert "How much it counts." in uema("plugins")
