"""What a tick costs a well-known learner on the same body: Stable-Baselines3's PPO."""

import math
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from uema.agent.body.gym import InfantEnv
from uema.agent.body.world import World

#: The fewest pixels that its convolutional network takes.
LEAST_PIXELS = 36
#: Its default rollout and minibatch.
_ROLLOUT_TICKS, _BATCH = 2048, 64


def ppo_tick_ms(world: World, ticks: int) -> float:
    """Of one rollout and the updates on it, with PPO's defaults, on one thread of the CPU.

    Fewer `ticks` shorten the rollout. Each tick is still trained on ten times.
    """
    ticks = min(_BATCH * math.ceil(ticks / _BATCH), _ROLLOUT_TICKS)
    peer = PPO("MultiInputPolicy", InfantEnv(world=world), n_steps=ticks, device="cpu")
    # Its own logger would leave a folder behind.
    peer.set_logger(Logger(None, []))
    # A life switches oneDNN off, which would slow the peer's convolutions.
    with torch.backends.mkldnn.flags(enabled=True, allow_tf32=None):
        began = time.perf_counter()
        peer.learn(ticks)
        return 1000 * (time.perf_counter() - began) / ticks
