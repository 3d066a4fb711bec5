"""What the infant is shown by the carers of the examples and of the guide."""

import re

import numpy as np

from tests.plugins.conftest import EXAMPLES
from tests.support.shell import ROOT
from uema.agent.body.setting_up import new_world
from uema.agent.body.survey import FIRST_TOY
from uema.lifecycle.config import configuration


def shown(name, toy, ticks, command, **settings):
    """The pixels of the toy on each tick, and the events."""
    changes = configuration.changes_from_file(EXAMPLES / name / "config.toml")
    changes |= {f"components.{name}.{key}": value for key, value in settings.items()}
    config = configuration.config_at_birth(changes | {"body.eye_pixels": 32})
    world = new_world(config.body, config.scene, None, config.components)
    is_leg = np.isin(world.plan.motor_limb, [world.plan.limbs.index("left_leg")])
    pixels, events = [], []
    for tick in range(ticks):
        pixels.append((world.sense()[1].mask == FIRST_TOY + world.survey.toys.index(toy)).sum())
        assert world.act(np.float32(command(tick)) * is_leg)
        events += world.carers.events
    return np.array(pixels), events


def test_the_face_answers_kicks_but_not_while_it_is_still(examples):
    def kicks(tick):
        return (tick % 50 in range(10, 14)) - (tick % 50 in range(14, 18))

    pixels, events = shown("still_face", "face", 151, kicks, phase_seconds=2.5)
    assert [(e["phase"], e["bids"]) for e in events] == [("play", 1), ("still", 1), ("reunion", 1)]
    play, still, reunion = pixels[:150].reshape(3, 50)[:, 8:].max(1) / pixels[8]
    assert min(play, reunion) > 1.5 and still < 1.2


def test_the_toy_comes_out_from_behind_the_screen_unless_it_has_vanished(examples):
    trials = {"crossing_ticks": 30, "pause_ticks": 2, "familiar_trials": 1, "vanishing": 1}
    pixels, events = shown("vanishing_toy", "ball", 64, lambda tick: 0, **trials)
    assert [event["vanishes"] for event in events] == [False, True]
    familiar, test = pixels.reshape(2, 32)
    assert familiar[:14].any() and not familiar[14:17].any() and familiar[17:].any()
    assert test[:14].any() and not test[14:].any()


def test_the_code_of_the_guide_does_what_it_says(site, born, real, tmp_path):
    guide = (ROOT / "docs" / "stimuli.md").read_text()
    script, source = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    exec(script, found := {})
    assert found["moves"].notnull().any() and found["control"].tick == 60

    site.install("peeking", source=source, carers={"peekaboo": "Peekaboo"})
    (tmp_path / "card.toml").write_text(re.findall(r"```toml\n(.*?)```", guide, re.DOTALL)[0])
    changes = configuration.changes_from_file(tmp_path / "card.toml")
    config = configuration.config_at_birth(changes | {"scene.carers": ["peekaboo"]})
    world = new_world(config.body, config.scene, None, config.components)
    hand = world.truth().hands[0]
    world.carers.consult(world, False, lambda care: care.move("ball", hand))
    is_away = []
    for _ in range(22):
        world.act(np.zeros(len(world.plan.motors), np.float32))
        is_away.append(bool(np.isnan(world.truth().toys[0, 0])))
    assert is_away == [False, *[True] * 20, False]
