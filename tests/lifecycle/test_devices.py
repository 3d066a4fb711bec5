"""The way to a GPU, as far as a CPU can show it. The last two tests need a real one."""

import numpy as np
import pytest
import torch

from tests.support.elsewhere import Elsewhere
from tests.support.lives import Life
from tests.support.specialists import EAGER, born_having_babbled
from uema.agent.common.devices import CPU, Device
from uema.agent.learning.device_cache import CacheIndex, DeviceCache
from uema.lifecycle.assessment import body_model
from uema.lifecycle.assessment.subject import Subject

STAND_IN, BF16 = Device("meta"), Device("cpu", tuned=True)
has_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(scope="module")
def life():
    """With a specialist that learns, and one tick short of a handover."""
    with born_having_babbled():
        life = Life(EAGER | {"specialists.patience": 2}).live(352)
    assert life.organism.controller.roster
    return life


def on(device, life, ticks):
    branch = life.branch()
    branch.organism.scheduler.use(device)
    branch.organism.mind.configure(branch.organism.config)
    return branch.live(ticks)


def changes(life, branch):
    """How far the next lesson moved each learner's weights."""
    before, after = (each.organism.scheduler._learned for each in (life, branch))
    learners = ("body_model/weights/", "causal/weights/", "specialists/1/weights/")
    return [
        np.concatenate([(after[n] - before[n]).ravel() for n in before if n.startswith(learner)])
        for learner in learners
    ]


def assert_alike(life, branch, tolerance):
    usual = on(CPU, life, len(branch.moments) - len(life.moments))
    for moved, expected in zip(changes(life, branch), changes(life, usual), strict=True):
        assert np.linalg.norm(moved - expected) < tolerance * np.linalg.norm(expected)
    assert branch["body_context"][-1] == pytest.approx(usual["body_context"][-1], abs=tolerance)


@pytest.mark.filterwarnings("ignore:.*to a meta parameter")
def test_on_another_device_it_learns_the_same_and_goes_on_on_the_cpu(life):
    with Elsewhere() as device:
        branch = on(STAND_IN, life, 2)
        [(_, step)] = branch.organism.components.body_model.runner._steps.values()
        before = device.crossings
        with torch.inference_mode():
            step()
        assert device.crossings == before > 0
    assert_alike(life, branch, 0.01)
    assert not branch.branch().live(33).events("fault")


def test_bf16_differs_from_float32_and_only_a_little(life):
    branch = on(BF16, life, 2)
    assert_alike(life, branch, 0.1)
    assert (changes(life, branch)[0] != changes(life, on(CPU, life, 2))[0]).any()


def test_assessment_on_another_device_gives_the_same_figures(life):
    def figures(device):
        subject = Subject(on(device, life, 0).organism, 160)
        with torch.no_grad():
            return body_model.memory(subject)

    with Elsewhere():
        found = figures(STAND_IN)
    assert None not in found.values() and found == pytest.approx(figures(CPU), abs=0.01)


def test_a_cache_gives_the_wanted_ticks_and_is_sent_only_those_that_it_lacks():
    random, index, cache, sent = np.random.default_rng(0), CacheIndex(40), DeviceCache("cpu"), []

    def fetch(ticks):
        update = index.update_for(ticks, lambda new: {"square": new**2})
        sent.append(len(update.new_places))
        assert cache.fetch(update)["square"].tolist() == (ticks**2).tolist()

    for _ in range(200):
        ticks = random.integers(100, size=(random.integers(1, 8), 1)) + np.arange(8)
        fetch(ticks)
        fetch(ticks[::-1, 2:].copy())
    assert max(sent[1::2]) == 0 and 0 < np.mean(sent[::2]) < 20


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_gpu_where_there_is_none_is_refused_and_changes_nothing(real):
    assert "use --device cpu" in real.refused("start", "a", "--preset=tiny", "--device=cuda")
    assert real.json("list") == []
    real.live("a", 5)
    assert "use --device cpu" in real.refused("start", "a", "--device=cuda", "--until=9")
    assert "use --device cpu" in real.refused("bench", "--device=cuda")
    assert real.live("a", 9)["tick"] == 9


@has_gpu
def test_on_a_gpu_masked_fused_attention_learns_as_the_cpu_does():
    """Heads of 4 features, as in `tiny`, never reach the fused kernels. The 320 tokens of a window
    are a length at which cuDNN's would give NaN."""
    with born_having_babbled():
        wide = {"mind.token_width": 64, "mind.window": 64, "sleep.asleep_ticks": 0}
        life = Life(EAGER | wide | {"specialists.patience": 2}).live(352)
    assert_alike(life, on(Device.named("cuda"), life, 2), 0.1)


@has_gpu
def test_on_a_gpu_it_learns_resumes_and_goes_on_on_the_cpu(life, real):
    assert_alike(life, on(Device.named("cuda"), life, 2), 0.1)
    real.live("a", 100, "--device=cuda")
    real.live("a", 200)
    assert real.json("assess", "a", "--only=tokens.vs_copy.*")
    real.live("a", 240, "--device=cpu")
    moves = [
        event["changes"]["device"]["to"]
        for event in real.json("history", "a", "--kind=environment")
    ]
    assert moves == ["cuda", "cpu"] and real.json("history", "a", "--kind=fault") == []
