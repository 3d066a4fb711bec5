"""`check_plugin` passes every built-in component and example, and each of its rules can fail."""

from pathlib import Path

import pytest

from tests.support.shell import ROOT
from tests.support.stimuli import CARD
from uema.agent import plugins
from uema.api import InputError
from uema.api.testing import RULES, BrokenRule, check_plugin

SOURCE = Path(__file__).with_name("faulty.py").read_text()
#: The rule, the seam, the class, and what the message must say.
FAULTS = [
    ("lives", "drives", "Raises", "ZeroDivisionError"),
    ("values", "drives", "Greedy", "gave 7 as a reward"),
    ("values", "drives", "Listing", "a list into its carry as 'last'"),
    ("values", "dynamics", "NegativeVariance", "gave -1 as a variance"),
    ("values", "slot_encoders", "Overlapping", "gave 7 as a pixel's attention"),
    ("values", "goal_spaces", "OneShort", r"shape \(3,\), and not \(4,\)"),
    ("values", "probes", "LogsAnArray", "not JSON serializable"),
    ("lives", "senses", "too_loud", "each within 60,000"),
    ("evaluate", "drives", "LearnsFromItsExam", "`evaluate` changed weights/count"),
    ("evaluate", "drives", "SpoilsTheLesson", r"`update` changed lesson.fresh\['slots'\]"),
    ("acting", "drives", "LearnsAsItActs", "tick 1 changed weights/count"),
    ("learns", "drives", "Untrained", "none of its parameters changed"),
    ("columns", "probes", "Silent", "'never'"),
    ("restore", "drives", "PlainAttribute", "ends with another .*count"),
    ("restore", "drives", "NumpyDraws", "differs at tick 100"),
    ("restore", "drives", "UnseededBirth", "begin with another .*count"),
    ("process", "drives", "KnowsItsProcess", "ends with another .*count"),
    ("observes", "probes", "Pushes", "without the probe differs at tick 101"),
    ("switching", "drives", "CountsFromBirth", "KeyError: 'age'"),
    ("eyeless", "drives", "Stares", "KeyError: 'eye_left'"),
    ("assess", "dynamics", "SmallBatches", "too many"),
]


@pytest.fixture
def install(site, on_path):
    on_path(site.path)
    return lambda **groups: site.install("faulty", source=SOURCE, **groups)


@pytest.mark.filterwarnings("ignore:no goal of 'sight'")
def test_the_built_in_components_keep_the_contract():
    check_plugin(*(name for seam in plugins.SEAMS for name in seam.built_in))


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_examples_keep_the_contract(examples):
    names = sorted(folder.name for folder in (ROOT / "examples" / "plugins").iterdir())
    assert names[:4] == ["curiosity", "gru", "looking_time", "slot_attention"]
    assert names[4:] == ["still_face", "vanishing_toy"]
    stimuli = [CARD | {"name": name, "anchor": "room"} for name in ("face", "screen", "ball")]
    settings = {"components.slot_attention.updates": 2, "scene.toys": stimuli}
    check_plugin(*names, "warmth", settings=settings)


def test_a_goal_space_and_a_drive_with_dropout_and_batch_norm_keep_it(install, quick, recwarn):
    install(goal_spaces={"extremes": "Extremes"}, drives={"noisy": "Noisy"})
    check_plugin("extremes", "noisy", settings=quick)
    assert not [each for each in recwarn if "extremes" in str(each.message)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rule, seam, fault, said", FAULTS, ids=[each[2] for each in FAULTS])
def test_a_broken_rule_is_named_with_its_remedy(install, quick, rule, seam, fault, said):
    install(**{seam: {"mine": fault}})
    with pytest.raises(AssertionError, match=f"^'mine' broke the rule '{rule}': .*{said}") as found:
        check_plugin("mine", settings=quick, rules=[rule])
    assert str(found.value).endswith(RULES[rule])


def test_every_rule_has_a_fault_and_is_documented():
    page = (ROOT / "docs" / "plugins.md").read_text()
    assert {each[0] for each in FAULTS} == set(RULES)
    assert [rule for rule in RULES if f"| `{rule}` |" not in page] == []


@pytest.mark.filterwarnings("ignore")
def test_one_that_needs_eyes_does_not_excuse_another(install, quick):
    install(probes={"honest": "NeedsEyes"}, drives={"mine": "Stares"})
    with pytest.raises(BrokenRule, match="'eyeless': KeyError"):
        check_plugin("honest", "mine", settings=quick, rules=["eyeless"])


@pytest.mark.parametrize(
    "names, options, said",
    [
        ((), {}, "needs the name"),
        (("gur",), {}, "no plug-in 'gur' is installed; choose from .*gru"),
        (("gru",), {"rules": ["restores"]}, "unknown rule 'restores'"),
        (("gru",), {"settings": {"components.gru.hiden": 3}}, "hiden"),
        (("gru", "causal"), {}, "a life has one dynamics model"),
    ],
)
def test_a_wrong_call_is_not_blamed_on_the_plug_in(examples, names, options, said):
    with pytest.raises(InputError, match=said):
        check_plugin(*names, **options)
