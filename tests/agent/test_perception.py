import numpy as np
import pytest
import torch

from tests.support.contexts import SEEN, context
from uema.agent.common.running_moments import RunningMoments
from uema.agent.slots.colour_mixture import ColourMixtureEncoder
from uema.agent.slots.labels import LEAST_ESTIMATES, Labels
from uema.agent.slots.mutual_information import RESOLUTION, MutualInformation
from uema.agent.slots.pixel_tokens import blur_of, keys, pixel_tokens, queries
from uema.agent.slots.slow_features import SlowFeatures
from uema.lifecycle.assessment.segmentation import match


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_query_times_a_key_is_a_gaussian_log_density():
    points = torch.randn(500, 3) @ torch.randn(3, 3) + 1
    query = queries(keys(points).mean(0), blur_of(0.1, 0.2, 0.3), torch.tensor(0.25))
    covariance = points.T.cov(correction=0) + torch.diag(torch.tensor([0.1, 0.2, 0.3]) ** 2)
    expected = torch.distributions.MultivariateNormal(points.mean(0), covariance).log_prob(points)
    assert keys(points) @ query == pytest.approx(expected + np.log(0.25), abs=1e-2)


def test_running_moments_equal_those_of_all_the_samples():
    samples, moments = torch.randn(300, 4) + torch.arange(300)[:, None] / 50, RunningMoments(4)
    for part in samples.split(70):
        moments.update(part)
    assert torch.allclose(moments.mean, samples.mean(0), atol=1e-5)
    assert torch.allclose(moments.covariance, samples.T.cov(correction=0), atol=1e-4)


def squares(random, frames):
    """Two red squares, a square of green and blue halves, and light of changing strength."""
    image, truth = np.full((frames, 24, 24, 3), 140.0), np.zeros((frames, 24, 24), int)
    for frame in range(frames):
        for thing, home in enumerate([(4, 3), (4, 16), (16, 10)], start=2):
            y, x = home + random.integers(-2, 3, 2)
            truth[frame, y : y + 4, x : x + 4] = thing
            image[frame, y : y + 4, x : x + 4] = (220, 30, 30) if thing < 4 else (30, 200, 40)
            if thing == 4:
                image[frame, y : y + 4, x : x + 2] = (40, 40, 230)
    image *= random.uniform(0.8, 1.1, (frames, 1, 1, 1))
    return pixel_tokens(
        torch.tensor(image).float(), torch.tensor(200.0 - 90 * (truth > 0)).float()
    ), truth


def test_slots_split_twins_and_join_a_two_coloured_thing():
    random, slots = np.random.default_rng(0), ColourMixtureEncoder(context("colour", 8))

    def look():
        tokens, truth = squares(random, 24)
        seen = slots.step(tokens, slots.initial_carry(24))
        return tokens, seen, match(seen.mask.numpy(), truth, 8).iou

    assert max(look()[2].values()) < 0.1
    for _ in range(16):
        tokens, seen, _ = look()
        slots.learn([seen], [tokens.place], torch.ones(8), random)
    _, seen, iou = look()
    assert len(iou) == 3 and min(iou.values()) > 0.95 and slots.active.sum() == 4
    assert torch.allclose(seen.attention.sum(1) + seen.unexplained, torch.ones(1), atol=1e-4)


def test_slow_features_recover_a_slow_signal_from_a_fast_mixture():
    slow = torch.sin(torch.arange(3000) / 40)
    mixed = torch.column_stack([slow, torch.randn(3000, 4)]) @ torch.randn(5, 5)
    slots, analysis = (
        torch.stack([mixed, torch.randn(3000, 5)], 1),
        SlowFeatures(context("slow_features", 2, felt=0)),
    )
    slots = torch.nn.functional.pad(slots, (0, SEEN - 5))
    for part in slots[:2000].split(100):
        analysis.learn(part[:-1], part[1:])
    assert abs(np.corrcoef(analysis(slots[2000:])[:, 0, 0], slow[2000:])[0, 1]) > 0.98
    assert analysis.roughness[0] < 0.1 and analysis.roughness[1] > 1.7


def test_information_matches_the_closed_form_and_ignores_the_gaze():
    def draw(count):
        gaze, own = torch.randn(2, count, 1)
        driven = own + 0.5 * torch.randn(count, 1) + 3 * gaze
        # The commands follow the gaze too, so only conditioning can clear the second view.
        return gaze, own + gaze, torch.cat([driven, gaze + 0.1 * torch.randn(count, 1)], 1)

    information = MutualInformation(1, 1, 2)
    information.update(*draw(6000))
    nats = information.estimate(*draw(2000), [slice(0, 1), slice(1, 2)], [[], []])
    assert nats[0] == pytest.approx(0.5 * np.log(1 + 1 / (0.25 + RESOLUTION**2)), abs=0.06)
    assert abs(nats[1]) < 0.02


def test_an_outline_on_the_background_tells_nothing_once_its_occluder_is_given():
    def draw(count):
        gaze, commands = torch.randn(count, 1), torch.randn(count, 30)
        arm = commands[:, :1] + 0.3 * torch.randn(count, 1)
        return gaze, commands, torch.cat([arm, -0.5 * arm + 0.02 * torch.randn(count, 1)], 1)

    information, fresh, spans = MutualInformation(1, 30, 2), draw(500), [slice(0, 1), slice(1, 2)]
    # Few ticks for so many motors, of which one matters.
    information.update(*draw(400))
    arm, background = information.estimate(*fresh, spans, [[], []]).tolist()
    assert arm == pytest.approx(0.5 * np.log(1 + 1 / 0.09), abs=0.2) and background > 0.9 * arm
    assert information.estimate(*fresh, spans, [[], [0]]).tolist() == pytest.approx(
        [arm, 0], abs=0.05
    )


def test_no_slot_is_self_until_every_slot_has_been_measured_often_enough():
    labels, slow = Labels(context("labels", 4), None, None), torch.zeros(4)

    def after(lessons, information):
        for _ in range(lessons):
            labels.relabel(torch.tensor(information), slow)
        return labels.is_self.tolist()

    assert not any(after(LEAST_ESTIMATES - 1, [3, 1.5, 0.4, 0]))
    assert after(1, [3, 1.5, 0.4, 0]) == [1, 1, 0, 0]
    # While the body's slot is measured anew, a tethered toy leads by default.
    labels.forget([1], None)
    assert after(2, [3, 0.1, 0.4, 0]) == [1, 0, 0, 0]
    assert after(LEAST_ESTIMATES, [3, 1.5, 0.4, 0]) == [1, 1, 0, 0]


def test_a_self_is_controllable_beside_the_others_and_slow():
    def labelled(information, roughness=(0.1,) * 5):
        labels = Labels(context("labels", 5), None, None)
        for _ in range(LEAST_ESTIMATES):
            labels.relabel(torch.tensor(information), torch.tensor(roughness))
        return labels.is_self.tolist()

    assert labelled([3, 2.0, 1.6, 0.7, 0]) == labelled([0.9, 0.6, 0.48, 0.2, 0]) == [1, 1, 1, 0, 0]
    assert labelled([3, 2.0, 1.6, 0.7, 0], [0.1, 1.9, 0.1, 0.1, 0.1]) == [1, 0, 1, 0, 0]
    assert not any(labelled([0.01, 0.03, 0.0, 0.02, -0.1]))


def test_a_known_thing_far_from_its_home_is_not_taken_for_a_new_one():
    random, slots = np.random.default_rng(0), ColourMixtureEncoder(context("colour", 6))

    def lesson(corner, colour):
        image = torch.full((8, 24, 24, 3), 140.0)
        image[:, corner : corner + 4, corner : corner + 4] = torch.tensor(colour)
        tokens = pixel_tokens(image, 200.0 - 90 * (image[..., 0] != 140))
        seen = slots.step(tokens, slots.initial_carry(8))
        return slots.learn([seen], [tokens.place], torch.ones(6), random)

    assert [len(lesson(1, (220, 30, 30))) for _ in range(3)] == [2, 0, 0]
    assert not lesson(19, (220, 30, 30)) and lesson(19, (30, 30, 220))
