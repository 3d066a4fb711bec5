"""Inputs that would take too long or too much memory are refused before they can."""

import pytest

from tests.support import counting

#: Each list holds the one before it six times: 6**12 words in 400 bytes.
NESTED = "[&n0 [w]" + "".join(f", &n{i + 1} [{f'*n{i},' * 6}]" for i in range(12)) + "]"
MERGED = "m0: &m0 {k: 1}\n" + "".join(
    f"m{i + 1}: &m{i + 1} {{<<: [{f'*m{i},' * 6}]}}\n" for i in range(12)
)
LARGEST = (
    *("--set=mind.slots=32", "--set=mind.width=1024", "--set=mind.token_width=1024"),
    *("--set=mind.blocks=16", "--set=mind.window=128", "--set=body.eye_pixels=128"),
)
FILES = {
    "aliases.yaml": (f"schedule: [{{tick: 1, set: {{scene.without: {NESTED}}}}}]", "every alias"),
    "merges.yaml": (MERGED, "every alias"),
    "itself.yaml": ("schedule: &all [*all]", "holds itself"),
    "long_alias.yaml": (f"a: &a {'w' * 9000}\nb: [{'*a,' * 900}]", "every alias"),
    "list.yaml": (f"scene.without: [{'w,' * 400_000}]", "at most 1000 items"),
    "in_text.toml": (f'[[schedule]]\ntick = 1\nset = "{{scene.without: {NESTED}}}"', "every alias"),
    "key.toml": ("a" + ".a" * 400_000 + " = 1", "nested too deeply"),
    "digits.toml": ("seed = " + "7" * 9000, "far too large"),
    "hex.toml": ("seed = 0x" + "7" * 9000, "far too large"),
    "text.toml": (f'lesions.limb = "{"w" * 9000}"', "at most 4096 characters"),
    "date.toml": ("schedule = [{tick = 1, set = {reseed = 2020-01-01}}]", "a whole number"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused_in_one_short_line(uema, tmp_path, name):
    text, cause = FILES[name]
    (tmp_path / name).write_text(text)
    said = uema.refused("start", "a", "--config", tmp_path / name)
    assert cause in said and len(said) < 400 and not uema.path.exists()


def test_aliases_are_bounded_in_options_and_studies_and_ordinary_ones_work(uema, tmp_path):
    schedule = f"schedule={{tick: 1, set: {{scene.without: {NESTED}}}}}"
    assert "every alias" in uema.refused("start", "a", "--set", schedule)
    (tmp_path / "study.yaml").write_text(f"ticks: 1\nseeds: {NESTED}")
    assert "every alias" in uema.refused("cohort", tmp_path / "study.yaml")
    uema.live("a", 0, "--set=schedule=[{tick: 1, set: &s {reseed: 4}}, {tick: 2, set: *s}]")
    assert [entry["set"] for entry in uema.json("config", "a")["schedule"]] == [{"reseed": 4}] * 2


def test_a_mind_past_the_limit_is_refused_at_birth_in_a_branch_and_in_a_schedule(uema):
    assert "the limit is 16 GB" in uema.refused("start", "a", *LARGEST)
    uema("start", "m", "--preset=master", "--until=0")
    assert "lower mind.token_batch" in uema.refused(
        "branch", "m", "b", "--set=mind.token_batch=256"
    )
    scheduled = "--set=schedule={tick: 9, set: {mind.token_batch: 256}}"
    assert "the limit is 16 GB" in uema.refused("branch", "m", "b", scheduled)


def test_a_stored_life_past_the_limit_goes_on_and_branches(uema):
    uema("start", "a", "--until=1", "--set=daemon.max_mind_gb=100", *LARGEST)
    uema("start", "a", "--until=2", "--set=daemon.max_mind_gb=16", *LARGEST)
    uema("branch", "a", "b", "--set=lesions.gate=1")
    assert uema.status("b")["tick"] == 2


def test_a_long_schedule_tries_each_distinct_change_once_and_shows_progress(uema, monkeypatch):
    tried = []
    reconfigure = counting.Organism.reconfigure

    def note(organism, config):
        tried.append(config.scene.name)
        reconfigure(organism, config)

    monkeypatch.setattr(counting.Organism, "reconfigure", note)
    rooms = ("den", "playroom")
    entries = (
        f"{{tick: {i}, set: {{scene.name: {rooms[i % 2]}, reseed: {i % 10}}}}}" for i in range(1000)
    )
    answer = uema.attempt("start", "a", "--until=0", f"--set=schedule=[{','.join(entries)}]")
    assert [room for room in tried if room in rooms] == ["den"] * 5 + ["playroom"] * 5
    assert answer.status == 0 and "0 of 10 changes" in answer.err
