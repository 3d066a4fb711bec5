"""How often each Gymnasium task is done by a controller that is given the truth, by random
actions, and with `--ppo STEPS` by Stable-Baselines3's PPO after that many."""

import argparse

import numpy as np
import torch
from stable_baselines3 import PPO

from tests.support.tasks import episode, knowing, task

TASKS = {
    "reach": ("Reach", {}),
    "grasp": ("Grasp", {}),
    "roll to prone": ("Roll", {}),
    "roll to supine": ("Roll", {"to": "supine"}),
}


def score(env, episodes, play):
    """`play` is given the first observation, and returns what `episode` does."""
    returns, successes, _ = np.transpose([play(env.reset(seed=n)[0]) for n in range(episodes)])
    return f"{successes.sum():.0f} of {episodes}, mean return {returns.mean():.2f}"


def baselines(env, episodes):
    random = np.random.default_rng(0)
    shape = (env.spec.max_episode_steps, *env.action_space.shape)
    yield "truth", score(env, episodes, lambda _: episode(env, knowing(env, random)))
    yield "random", score(env, episodes, lambda _: episode(env, random.uniform(-1, 1, shape)))


def trained(env, episodes, steps):
    learner = PPO("MlpPolicy", env, seed=0, device="cpu").learn(steps)

    def play(observation):
        total, terminated, truncated = 0.0, False, False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(
                learner.predict(observation)[0]
            )
            total += reward
        return total, terminated, truncated

    yield f"PPO after {learner.num_timesteps} steps", score(env, episodes, play)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--ppo", type=int, metavar="STEPS", help="in place of the other two")
    options = parser.parse_args()
    torch.set_num_threads(1)
    for label in options.tasks:
        env, count = task(TASKS[label][0], **TASKS[label][1]), options.episodes
        for who, result in (
            trained(env, count, options.ppo) if options.ppo else baselines(env, count)
        ):
            print(f"{label}, {who}: {result}", flush=True)


if __name__ == "__main__":
    main()
