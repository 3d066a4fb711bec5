"""What an infant in the nursery does in its own life: `python -m tests.tools.own_life NAME...`"""

import sys

import numpy as np

from uema.agent.body.survey import BACKGROUND, BODY, FIRST_TOY
from uema.api import open_life

#: The last five minutes, and the middle third of the view in each direction.
LATE_TICKS, MIDDLE = 6000, 1 / 3


def shares(episodes):
    """Of the waking ticks."""
    masks = episodes.truth_mask.values[~episodes.asleep.values]
    edge = round(masks.shape[1] * (1 - MIDDLE) / 2)
    return {
        "a toy mid-view": (masks[:, edge:-edge, edge:-edge] >= FIRST_TOY).any((1, 2)).mean(),
        "no body in view": (masks != BODY).all((1, 2)).mean(),
        "only the room in view": (masks == BACKGROUND).all((1, 2)).mean(),
        "mean reward": np.mean(episodes.reward.values[~episodes.asleep.values], dtype=float),
    }


def main(names):
    for name in names:
        life = open_life(name)
        episodes = life.episodes(truth=True)
        early = shares(episodes.isel(tick=slice(0, life.stages["coherence"])))
        late = shares(episodes.isel(tick=slice(-LATE_TICKS, None)))
        figures = (f"{key} {early[key]:.3f} / {late[key]:.3f}" for key in early)
        print(name, *figures, f"faults {len(life.history('fault'))}", sep="; ")


if __name__ == "__main__":
    main(sys.argv[1:])
