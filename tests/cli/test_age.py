"""The body's age in months, beside the time that it has lived."""

OPTIONS = ["--scene=crib", "--set=body.months_per_hour=3600", "--set=stages.force_every=4"]
OPTIONS += ["--set=sleep.awake_ticks=5", "--set=sleep.asleep_ticks=2"]


def test_every_view_of_a_life_gives_the_age_of_a_body_that_has_one(real, born):
    shown = real.attempt("start", "ada", "--preset=tiny", "--until=8", *OPTIONS).err
    months = real.status("ada")["age_months"]
    assert 1.2 < months < 1.4 and "age: 1.0 months" in shown
    words = f"{months:.1f} months"
    assert all(words in real(*command) for command in (["status", "ada"], ["list"]))
    assert "(0:00:00 lived)" in real("status", "ada")
    assert f"(aged {words})" in real("history", "ada", "--kind=wake")
    ages = {event["kind"]: event.get("age_months") for event in real.json("history", "ada")}
    assert [ages[kind] for kind in ("birth", "sleep", "wake", "stage")] == [1, 1, months, months]
    # The scene's defaults do not make the same options contradict it.
    assert real.live("ada", 9, *OPTIONS)["tick"] == 9

    assert born("arm").status()["age_months"] is None and "months" not in real("status", "arm")
