import statistics

import pytest

SCHEDULE = "schedule=[{tick: 200, set: {scene.name: playroom}}]"


@pytest.mark.parametrize("moment", [0, 137, 200, 201, "dynamics"])
def test_an_unchanged_branch_repeats_its_parent(uema, moment):
    digest = uema.live("a", 300, "--set", SCHEDULE)["digest"]
    uema("branch", f"a@{moment}", "b")
    born = uema.status("b")
    assert (born["state"], born["tick"]) == ("stopped", 80 if moment == "dynamics" else moment)
    assert [path for _, path in uema.files("b", "episodes")] == [
        path for file, path in uema.files("a", "episodes") if file.start < born["tick"]
    ]
    assert uema.live("b", 300)["digest"] == digest
    assert uema.arrays("b") == uema.arrays("a")
    for query in (["--kind=stage", "--kind=wake", "--kind=intervention"], ["--metric=loss"]):
        assert uema("history", "b", *query) == uema("history", "a", *query)


def test_a_change_shows_from_its_tick_on_and_in_history(uema):
    uema.live("a", 300)
    uema("branch", "a@170", "b", "--set", "lesions.gate=0.5")
    uema.live("b", 300)
    assert uema.arrays("b", "--until=170") == uema.arrays("a", "--until=170")
    found = uema.json("compare", "a", "b")
    assert found["parted"][0].items() >= {"ancestor": "a", "first_difference": 170}.items()
    assert found["settings"] == {"lesions.gate": {"a": 0, "b": 0.5}}
    [change] = uema.events("b", "intervention")
    assert (change["tick"], change["changes"]) == (170, {"lesions.gate": {"from": 0, "to": 0.5}})
    assert [uema.json("config", f"b@{t}")["lesions"]["gate"] for t in (169, 170)] == [0, 0.5]


def test_branches_of_branches_inherit_only_their_own_past(uema):
    uema.live("a", 300)
    uema("branch", "a@170", "b", "--set", "lesions.gate=1")
    uema.live("b", 300)
    uema("branch", "b@220", "late")
    uema("branch", "b@100", "early")
    assert uema.live("late", 300)["digest"] == uema.status("b")["digest"]
    assert uema.live("early", 300)["digest"] == uema.status("a")["digest"]
    assert [event["life"] for event in uema.events("late", "branch")] == ["b", "late"]
    assert uema.events("early", "intervention") == []
    tree = [line.split("  stopped")[0].rstrip() for line in uema("list").splitlines()[1:]]
    assert tree == ["a", "└─ b", "   ├─ late", "   └─ early"]


def test_what_a_parent_logs_after_the_parting_is_not_inherited(uema):
    uema.live("a", 200)
    uema("branch", "a", "b")
    uema.files("a", "checkpoint")[-1][1].unlink()
    uema.live("a", 200)
    assert (len(uema.events("a", "fault")), uema.events("b", "fault")) == (1, [])


def test_branching_while_the_parent_runs(uema):
    uema.daemon("a", "--set", "daemon.commit_seconds=0.1")
    tick = uema.wait_until("a", lambda status: status["committed_tick"] > 200)["committed_tick"]
    uema("branch", f"a@{tick - 7}", "b")
    uema("stop", "a")
    parent = uema.status("a")
    assert uema.live("b", parent["tick"])["digest"] == parent["digest"]


def test_a_past_that_cannot_be_matched_is_refused_with_the_nearest_checkpoints(uema):
    uema.live("a", 300)
    said = uema.refused("branch", "a@200", "b", status=1, COUNTING_UPGRADE="2")
    assert "tick 160 does not match" in said and "a@160 or a@300" in said
    assert len(uema.home.folders()) == 1
    uema("branch", "a@160", "b", COUNTING_UPGRADE="2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "b", "--set", "mind.slots=4"], "mind.slots cannot change after birth"),
        (["a", "b", "--set", "seed=4"], "--reseed"),
        (["a", "b", "--set", "lesions.limb=tail"], "unknown limb"),
        (["a@50", "b", "--set", "schedule={tick: 9, set: {reseed: 1}}"], "before the branch point"),
        (["a", "b", "--set", "schedule={tick: 999, set: {lesions.limb: tail}}"], "unknown limb"),
        (["a@101", "b"], "has committed 100 ticks"),
        (["a@coherence", "b"], "has not reached coherence"),
        (["a@-1", "b"], "neither a tick nor a stage"),
        (["a", "a"], "already a life"),
        (["a", "../b"], "cannot be a name"),
    ],
)
def test_a_wrong_branch_leaves_nothing(uema, arguments, message):
    uema.live("a", 100)
    assert message in uema.refused("branch", *arguments)
    assert len(uema.home.folders()) == 1 and "nothing to free" in uema("gc")


def test_compare_shows_the_spread_of_sham_replicates(uema, tmp_path):
    uema.live("a", 400)
    options = {
        "copy": [],
        "s1": ["--reseed=1"],
        "s2": ["--reseed=2"],
        "cut": ["--set=lesions.gate=1"],
    }
    for name, option in options.items():
        uema("branch", "a@200", name, *option)
        uema.live(name, 300)
    found = uema.json("compare", "a", *options, "--assess", "--output", tmp_path / "out.csv")
    assert found["figures"]["count.tick"] == dict.fromkeys(["a", *options], 300)
    [shams] = found["replicates"]
    assert shams["lives"] == ["a", "s1", "s2"]
    losses = [found["figures"]["metric:loss"][name] for name in shams["lives"]]
    assert shams["figures"]["metric:loss"]["sd"] == statistics.stdev(losses) > 0
    assert [parting["first_difference"] for parting in found["parted"]] == [None, 200, 200, 200]
    assert "reseed,0,0,1,2,0" in (tmp_path / "out.csv").read_text()
