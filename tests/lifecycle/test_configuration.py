import pytest

from uema.lifecycle.config import configuration
from uema.lifecycle.config.development_settings import PRESETS
from uema.lifecycle.config.setting_types import settings_of
from uema.lifecycle.config.settings import Config
from uema.lifecycle.daemon.wall_clock import parse_duration
from uema.lifecycle.errors import InputError

TOML = """\
preset = "tiny"
seed = 10
[scene]
name = "playroom"
tether = false
goal = "no"
[[scene.toys]]
name = "no"
position = [0, 0.1, 0.3]
colour = [1, 0, 0]
[lesions]
gate = 3e-4
[daemon]
quiet_hours = "22:00-07:00"
[[schedule]]
tick = 1000
set = { lesions.gate = 0.5 }
"""
YAML = """\
preset: Tiny
seed: 010
scene:
  name: PLAYROOM
  tether: off
  goal: no
  toys:
    - {name: no, position: [0, .1, 3e-1], colour: "1, 0, 0"}
lesions.gate: 3e-4
sleep:
daemon: {quiet-hours: 22:00 - 7:00}
schedule:
  - tick: 1e3
    set: {lesions: {gate: 0.50}}
"""
WORDS = [
    *("preset=TINY", "seed = 10", "scene.name=playroom", "scene.tether=False", "scene.goal=no"),
    "scene.toys={name: no, position: [0, 0, 0.3], colour: [1, 0, 0]}",
    *("scene.toys.0.position.1=0.1", "lesions.gate=3E-4", "daemon.quiet_hours=22:00-07:00"),
    "schedule=[{tick: 1_000, set: {lesions.gate: .5}}]",
]


def from_file(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return configuration.config_at_birth(configuration.changes_from_file(path))


def from_words(*words):
    return configuration.config_at_birth(configuration.changes_from_words(words))


@pytest.mark.parametrize(("name", "text"), [("a.toml", TOML), ("a.YML", YAML)])
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_files_as_people_save_them_mean_the_same(tmp_path, name, text, mark, newline):
    config = from_file(tmp_path / name, mark + text.replace("\n", newline))
    assert config == from_words(*WORDS)
    assert (config.seed, config.lesions.gate, config.scene.goal) == (10, 0.0003, "no")
    assert config.body.eye_pixels == PRESETS["tiny"]["body.eye_pixels"]
    assert config.schedule[0].set == {"lesions.gate": 0.5}


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_builds_and_survives_storage(preset):
    config = from_words(f"preset={preset}")
    assert configuration.stored_config(config.model_dump(mode="json")) == config
    assert PRESETS[preset].items() <= dict(configuration.flattened(config)).items()


def test_every_setting_is_described_and_reads_its_own_value_back():
    config = from_words(*WORDS)
    assert all(setting.schema.get("description") for setting in settings_of(Config).leaves())
    words = [f"{key}={configuration.as_word(v)}" for key, v in configuration.flattened(config)]
    assert from_words(*words) == config


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("mind.slotz=4", "did you mean 'mind.slots'"),
        ("eye_pixels=4", "did you mean 'body.eye_pixels'"),
        ("mind=4", "is a group of settings"),
        ("seed", "KEY=VALUE"),
        ("scene.name=nursary", "choose from crib, toybox, nursery, den, playroom"),
        ("body.eye_pixels=100000", "from 8 to 128, not 100000"),
        ("seed=-1", "at least 0 and below 4294967296"),
        ("seed=1.5", "must be a whole number"),
        ("seed=true", "must be a whole number"),
        ("sleep.awake_ticks=5.000", "ambiguous"),
        ("lesions.gate=nan", "must be a number from 0 to 1"),
        ("lesions.gate=0,5", "must be a number"),
        ("scene.toys={name: x}", "scene.toys.0.position is missing"),
        ("scene.toys={name: x, position: [0, 0, 0], colour: [0, 0, 255]}", "from 0 to 1"),
        ("scene.toys.3.size=0.1", "no such item"),
        ("daemon.quiet_hours=night", "22:00-07:00"),
        ("schedule={tick: 5, set: {mind.slots: 4}}", "mind.slots cannot change after birth"),
        ("schedule={tick: 5, set: {lesions.gate: 2}}", "at tick 5: lesions.gate must be"),
        ("schedule={tick: 5, set: {daemon.min_free_mb: 2}}", "cannot be scheduled"),
    ],
)
def test_a_wrong_setting_is_named_with_what_is_valid(word, message):
    with pytest.raises(InputError, match=message):
        from_words(word)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "seed: 1\nseed: 2", "'seed' is given twice .at line 2"),
        ("a.yaml", "mind: {slots: 4}\nmind.slots: 5", "mind.slots is given twice"),
        ("a.yaml", "seed = 1", "expected settings"),
        ("a.yaml", "seed: !!python/name:os.getcwd", "could not determine a constructor"),
        ("a.yaml", "seed: " + "[" * 600, "not YAML"),
        ("a.toml", "seed: 1", "at line 1"),
        ("a.toml", "seed = 1".encode("utf-16"), "save it as UTF-8"),
        ("a.toml", "#" * 1_000_001, "limit of 1 MB"),
        ("a.txt", "seed = 1", "must end in .toml"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        from_file(tmp_path / name, content)


def test_durations():
    assert [parse_duration(text) for text in ("90s", "1H30m", "0.5 hours")] == [90, 5400, 1800]
    for wrong in ("8", "-1h", "0s", "1y", "5ms", ""):
        with pytest.raises(InputError, match="duration"):
            parse_duration(wrong)
