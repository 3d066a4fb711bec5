"""Other learners can use the Gymnasium environment as it comes."""

from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env as check_for_gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_for_stable_baselines
from stable_baselines3.common.torch_layers import NatureCNN

from tests.support.tasks import episode, knowing, task

INFANT = "uema.agent.body.gym:Infant-v0"
ARM = Path(__file__).parents[2] / "examples" / "table_arm.xml"


def test_default_ppo_trains_and_takes_every_eye_for_an_image():
    learner = PPO("MultiInputPolicy", gymnasium.make(INFANT), n_steps=16, batch_size=16, n_epochs=1)
    extractors = learner.policy.features_extractor.extractors
    images = {name: net for name, net in extractors.items() if isinstance(net, NatureCNN)}
    assert set(images) == {"eye_left", "eye_right", "depth_left", "depth_right"}
    before = images["depth_left"].cnn[0].weight.clone()
    learner.learn(16)
    assert not torch.equal(images["depth_left"].cnn[0].weight, before)
    assert all(weights.isfinite().all() for weights in learner.policy.parameters())
    assert mujoco.get_mju_user_warning() is None


def test_the_model_may_be_a_path():
    env = gymnasium.make(INFANT, body={"model": ARM, "eye_pixels": 8})
    assert env.reset(seed=0)[0]["depth_left"].shape == (8, 8, 1)


@pytest.mark.parametrize("lesion", ["gate", "since"])
def test_a_lesion_that_needs_a_life_is_refused(lesion):
    with pytest.raises(ValueError, match=f"lesions.{lesion} cannot take effect"):
        gymnasium.make(INFANT, lesions={lesion: 1})


def test_the_first_id_keeps_the_nursery_and_its_body_unless_another_is_named():
    world = gymnasium.make(INFANT).unwrapped.world
    assert (world.scene.room, world.scene.age_months, world.plan.eye_pixels) == (
        "nursery",
        None,
        64,
    )
    world = gymnasium.make(INFANT, scene={"name": "crib"}).unwrapped.world
    assert (world.scene.room, world.age_months) == ("crib", 1)


def test_a_reset_draws_the_layout_and_takes_an_age_and_a_minute():
    env = gymnasium.make(INFANT, scene={"name": "crib"}, body={"eye_pixels": 8})
    first, again, other = (env.reset(seed=seed)[1]["truth_toys"] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and abs(first[:5] - other[:5]).max() > 0.05
    observation, info = env.reset(options={"age_months": 12, "minutes": 200})
    assert observation in env.observation_space and env.unwrapped.world.age_months == 12
    assert np.isinf(first).any() and np.isfinite(info["truth_toys"]).all()
    env.reset()
    assert env.unwrapped.world.age_months == 1


@pytest.mark.filterwarnings("ignore:.*(unconventional shape|minimal resolution)")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("", {"scene": {"name": "crib"}, "body": {"eye_pixels": 36}}),
        ("Reach", {"observations": "senses", "body": {"eye_pixels": 36}}),
        ("Grasp", {"toy": "peg", "render_mode": "rgb_array"}),
        ("Roll", {"to": "supine"}),
        ("Reach", {"toy": "puck", "body": {"model": ARM}}),
    ],
)
def test_both_checkers_pass(name, options):
    env = task(name, **options).unwrapped
    check_for_gymnasium(env, skip_render_check="render_mode" not in options)
    check_for_stable_baselines(env)


@pytest.mark.parametrize(
    ("name", "options", "limit"),
    [
        ("Reach", {}, 60),
        ("Grasp", {"toy": "stick"}, 120),
        ("Grasp", {"reward": "sparse"}, 120),
        ("Roll", {}, 160),
        ("Roll", {"to": "supine"}, 160),
    ],
)
def test_the_truth_earns_the_reward_and_lying_still_does_not(name, options, limit):
    env = task(name, **options)
    env.reset(seed=0)
    total, succeeded, _ = episode(env, knowing(env, np.random.default_rng(0)))
    assert succeeded and (total == 10 if "reward" in options else total > 10)
    env.reset(seed=0)
    total, succeeded, cut_off = episode(env, np.zeros((limit, *env.action_space.shape)))
    assert abs(total) < 0.5 and not succeeded and cut_off


def test_the_state_holds_the_way_to_the_toy_and_the_chests_direction():
    env = task("Reach")
    state, info = env.reset(seed=0)
    toy = info["truth_toys"][env.unwrapped.world.survey.toys.index("rattle")]
    from_chest = np.linalg.norm(toy - env.unwrapped.world.data.body("chest").xpos)
    assert state.shape == (169,) and state[141] == pytest.approx(info["truth_chest_up"])
    assert np.linalg.norm(state[147:150]) == pytest.approx(10 * from_chest)


def test_ppo_trains_on_a_task():
    learner = PPO("MlpPolicy", task("Reach"), n_steps=64, batch_size=64, n_epochs=1, device="cpu")
    before = learner.policy.action_net.weight.clone()
    learner.learn(64)
    assert not torch.equal(learner.policy.action_net.weight, before)
    assert len(learner.ep_success_buffer) >= 1


def test_a_body_file_can_reach():
    env = task("Reach", toy="puck", body={"model": ARM})
    assert env.reset(seed=0)[0] in env.observation_space
    swings = (np.float32([np.sin(tick / 20), 0]) for tick in range(60))
    assert episode(env, swings)[0] != 0


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("Grasp", {"toy": "cup"}, "unknown toy 'cup'; choose from ball"),
        ("Grasp", {"observations": "pixels"}, "choose from state, senses"),
        ("Reach", {"lesions": {"touch": 1}}, 'needs observations="senses"'),
        ("Roll", {"scene": {"name": "nursery"}}, "lies free"),
        ("Roll", {"to": "left"}, "choose from prone, supine"),
        ("Roll", {"body": {"months_per_hour": 4}}, "grows in its sleep"),
    ],
)
def test_what_cannot_be_done_is_refused(name, options, said):
    with pytest.raises(ValueError, match=said):
        task(name, **options)
