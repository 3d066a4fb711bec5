import pytest
import torch

from tests.support.contexts import HOME, SEEN, context
from uema.agent.action.evaluation import choose
from uema.agent.action.gate import SuppressionGate
from uema.agent.coherence.modes import Modes
from uema.agent.coherence.surprise import coherence_index, memory_mixing, slot_surprise
from uema.agent.common.batches import LEAD_IN, SlotWindows
from uema.agent.common.optimiser import Optimiser
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.vocabulary import Mode
from uema.agent.settings import LesionSettings
from uema.agent.world_model.causal_dynamics import CausalDynamics
from uema.agent.world_model.dynamics import beta_nll
from uema.agent.world_model.hopfield import HopfieldMemory
from uema.agent.world_model.settings import CausalSettings

FEATURES = SEEN + 2
CAUSES = CausalSettings().causes
IS_GAZE, IS_SELF = torch.tensor([True, False]), torch.tensor([True, False, False])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def new_dynamics():
    return CausalDynamics(context("causal", mind={"width": 32}))


def new_memory(slots, felt):
    return HopfieldMemory(context("memory", slots, felt, mind={"memory_patterns": 512}), None)


def padded(slots):
    """As felt features."""
    return torch.nn.functional.pad(slots, (SEEN, 0))


def windows(count):
    """Slot 0 follows the limb, slot 1 the gaze, and slot 2 a steady push that no feature shows."""
    efference, slots = torch.randn(count, 7, 6), [0.1 * torch.randn(count, 3, FEATURES)]
    push = torch.randn(count)
    for copy in efference.unbind(1)[:-1]:
        step = 0.005 * torch.randn(count, 3, FEATURES)
        step[:, :, 0] += 0.05 * torch.stack([copy[:, 1], copy[:, 0], 0 * push], 1)
        step[:, 2, 1] += 0.05 * push
        slots.append(slots[-1] + step)
    return torch.stack(slots, 1), efference


@pytest.fixture(scope="module")
def trained():
    torch.manual_seed(0)
    dynamics = new_dynamics()
    optimiser = Optimiser([dynamics])
    for _ in range(500):
        optimiser.step(
            dynamics.loss(SlotWindows(*windows(64), IS_SELF.expand(64, 3)), torch.ones(3)), 1e-2
        )
    return dynamics


@torch.no_grad()
def test_t_learns_commands_causes_and_its_own_variance(trained):
    slots, efference = windows(500)
    now, outcome = slots[:, LEAD_IN], slots[:, LEAD_IN + 1]
    carry = trained.warm_up(slots[:, : LEAD_IN + 1], efference, IS_SELF)
    prediction = trained(now, efference[:, LEAD_IN], IS_SELF, carry)
    ratio = (prediction.mean - outcome).square().mean(0) / (now - outcome).square().mean(0)
    assert max(ratio[0, 0], ratio[1, 0], ratio[2, 1]) < 0.25
    uncaused = prediction.carry["without_cause"]
    assert (uncaused - outcome)[:, 2, 1].std() > 1.5 * (prediction.mean - outcome)[:, 2, 1].std()
    assert prediction.variance[:, 0, 5].sqrt().mean() == pytest.approx(0.005, rel=0.3)


@torch.no_grad()
def test_no_slot_depends_on_another_and_only_the_self_gets_the_limbs(trained):
    slots, efference, causes = (
        torch.randn(1, 3, FEATURES),
        torch.randn(1, 6),
        {"causes": torch.randn(1, 3, CAUSES)},
    )

    reference = trained(slots, efference, IS_SELF, causes)

    def changed(slots=slots, efference=efference):
        return (
            (trained(slots, efference, IS_SELF, causes).mean != reference.mean).any(2)[0].tolist()
        )

    assert changed(slots=slots + torch.tensor([0, 1, 0])[:, None]) == [False, True, False]
    assert changed(efference=efference + ~IS_GAZE.repeat(3)) == [True, False, False]
    assert changed(efference=efference + IS_GAZE.repeat(3)) == [True, True, True]


@torch.no_grad()
def test_a_rollout_is_t_applied_to_its_own_predictions(trained):
    (slots, efference), causes = windows(4), torch.randn(4, 3, CAUSES)
    now = slots[:, 0]
    rollout = trained.rollout(now, {"causes": causes}, IS_SELF, efference)
    for tick in range(efference.shape[1]):
        now, causes = trained(now, efference[:, tick], IS_SELF, {"causes": causes}).mean, causes / 2
        torch.testing.assert_close(rollout[:, tick], now)


@pytest.mark.parametrize("seed", range(8))
@torch.no_grad()
def test_a_rollout_stays_between_its_start_and_what_t_was_trained_on(seed):
    """With weights, starts, causes and commands of any size."""
    torch.manual_seed(seed)
    dynamics, lived = new_dynamics(), windows(64)[0]
    for weight in dynamics.parameters():
        weight.normal_(std=10 ** (seed / 4 - 1))
    dynamics.widen(lived)
    size = torch.logspace(-2, 30, 16)[:, None, None]
    start, causes = size * torch.randn(16, 3, FEATURES), 100 * torch.randn(16, 3, CAUSES)
    rollout = dynamics.rollout(start, {"causes": causes}, IS_SELF, 30 * torch.randn(16, 400, 6))
    low, high = start.minimum(lived.amin((0, 1, 2))), start.maximum(lived.amax((0, 1, 2)))
    assert ((low[:, None] - 1e-5 <= rollout) & (rollout <= high[:, None] + 1e-5)).all()
    assert (rollout[0, -1] != start[0]).any()


def test_each_network_has_its_own_gradient_clipped():
    networks = [torch.nn.Linear(4, 1, bias=False) for _ in range(2)]
    optimiser = Optimiser(networks)
    optimiser.step(100 * networks[0].weight.sum() + networks[1].weight.sum(), 1e-3)
    # After one step, Adam's mean is a tenth of the gradient.
    sizes = [10 * float(mean.norm()) for mean in optimiser._moments["mean"]]
    assert sizes == pytest.approx([optimiser.settings.largest_gradient, 2])


def test_beta_nll_is_least_at_the_true_variance():
    residual = 3 * torch.randn(1000)
    for scale, sign in ((0.8, -1), (1.2, 1)):
        variance = (scale * residual.square().mean()).requires_grad_()
        beta_nll(residual, variance, 0.5).mean().backward()
        assert variance.grad.sign() == sign


def test_memory_completes_a_slot_from_the_others_and_stays_bounded():
    def moments(count):
        slots = torch.randn(count, 3, 8)
        slots[:, 0, 0] = slots[:, 1, 0].tanh() + slots[:, 2, 3]
        slots[:, 0, 1:] = 0
        return padded(slots)

    memory, missing = new_memory(3, 8), torch.zeros(3, SEEN + 8, dtype=torch.bool)
    for start in range(0, 2000, 100):
        memory.store(moments(100), torch.arange(start, start + 100))
    assert len(memory) == 512 and memory.ticks.min() == 2000 - 512
    truth, missing[0] = moments(200), True
    cue = truth * ~missing
    completed = memory.complete(cue, missing, 1.0)
    assert (completed - truth)[:, 0, SEEN].square().mean() < 0.15 * truth[:, 0, SEEN].var()
    assert torch.equal(completed[:, 1:], truth[:, 1:])
    assert torch.allclose(memory.complete(cue, missing, 0.5), (cue + completed) / 2, atol=1e-6)


@pytest.mark.parametrize("features", [8, 40])
def test_calibrated_surprise_and_coherence_are_near_one_at_any_size(features):
    spread = torch.rand(features) + 0.5
    slots, everything = spread * torch.randn(400, features), torch.ones(features, dtype=torch.bool)
    surprise = slot_surprise(slots, torch.zeros(features), spread**2, everything)
    assert coherence_index(surprise) == pytest.approx(1, abs=0.07)
    assert (
        memory_mixing(float(coherence_index(3 * surprise)), False, LesionSettings())
        < 0.2
        < memory_mixing(float(coherence_index(surprise)), False, LesionSettings())
    )


def test_thresholds_follow_what_is_felt():
    thresholds = Modes(context("modes"))
    assert thresholds.mode(100, -1) == Mode.CALM
    thresholds.learn(1 + 10 * torch.rand(2000), torch.randn(2000))
    modes = [thresholds.mode(*felt) for felt in ((5, -2), (10.5, -2), (11, 0), (11, -2))]
    assert modes == [Mode.CALM, Mode.HESITANCE, Mode.CURIOSITY, Mode.AVOIDANCE]


def test_the_gate():
    gate = SuppressionGate(context("gate"))
    assert gate(3, 3, 0, reflex=False) == 0.5
    assert gate(1, 3, 0, reflex=False) < 0.001 and gate(5, 3, 0, reflex=False) > 0.999
    assert gate(1, 3, 0.9, reflex=False) == 0.9
    assert gate(9, 3, 1.0, reflex=True) == 0


def test_choice_follows_the_softmax():
    worth = torch.tensor([0.0, 0.1, 0.2])
    drawn = torch.tensor(
        [choose(worth.numpy(), 0.1, RandomStreams(0).stream("", tick)) for tick in range(2000)]
    )
    assert drawn.bincount() / 2000 == pytest.approx((worth / 0.1).softmax(0), abs=0.03)


def test_what_a_renewed_slot_used_to_stand_for_no_longer_misleads_memory():
    def moments(count, sign):
        slots = torch.randn(count, 3, 2)
        slots[:, 0], slots[:, 2] = slots[:, 1], sign * slots[:, 1] + 3 * sign
        return padded(slots)

    truth, missing = (
        moments(100, 1),
        torch.tensor([True, False, False])[:, None].repeat(1, SEEN + 2),
    )
    memory = new_memory(3, 2)
    memory.store(moments(512, -1), torch.arange(512))
    memory.forget([2], None)
    memory.store(moments(64, 1), torch.arange(64))
    assert memory.mean.view(3, -1)[2, SEEN:] == pytest.approx([3, 3], abs=0.5)
    assert (memory.complete(truth * ~missing, missing, 1.0) - truth)[
        :, 0, SEEN:
    ].square().mean() < 0.1


def test_homes_that_have_drifted_do_not_steer_recall():
    slots, missing = torch.randn(512, 2, FEATURES), torch.zeros(2, FEATURES, dtype=torch.bool)
    # By chance, the early moments and the late ones differ both in a home and in a place.
    age = torch.linspace(0, 1, 512)
    slots[:, 0, HOME], slots[:, 1, 0], missing[1, 0] = 0.02 * age[:, None], age, True
    memory = new_memory(2, 2)
    memory.store(slots, torch.arange(512))
    later = slots[:8].clone()
    later[:, 0, HOME] = 0.1
    assert torch.equal(*(memory.recall(cue, missing).weights for cue in (slots[:8], later)))
