"""Other learners can use the Gymnasium environment as it comes."""

from pathlib import Path

import gymnasium
import mujoco
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import NatureCNN

INFANT = "uema.agent.body.gym:Infant-v0"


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
    model = Path(__file__).parents[2] / "examples" / "table_arm.xml"
    env = gymnasium.make(INFANT, body={"model": model, "eye_pixels": 8})
    assert env.reset(seed=0)[0]["depth_left"].shape == (8, 8, 1)


@pytest.mark.parametrize("lesion", ["gate", "since"])
def test_a_lesion_that_needs_a_life_is_refused(lesion):
    with pytest.raises(ValueError, match=f"lesions.{lesion} cannot take effect"):
        gymnasium.make(INFANT, lesions={lesion: 1})
