"""`make new-toy ARGS="NAME@TICK ..."`: how fast a copy of each moment learns a toy it never saw.

The toy is learned once its mask and T's error on it are as good as those of known things.
Each row is taken on the same two minutes of babbling, which no copy lives or learns from.
"""

import argparse

import torch

from uema.agent.toy_sets import PURPLE
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.assessment.trials.representation import fineness
from uema.lifecycle.config import configuration
from uema.lifecycle.lives.names import lineage_at, usual_home
from uema.lifecycle.lives.restore import restored

KITE = {
    "name": "kite", "position": [0.02, 0, 0.4], "colour": PURPLE,
    "motion": "drifting", "travel": [0.07, 0, 0], "drift_seconds": 1.5,
}  # fmt: skip
LEAST_IOU, MOST_ERROR = 0.6, 0.6
EVERY, TICKS, EPISODE_TICKS = 400, 24_000, 2400


def curve(life):
    """Ticks since the toy came, its mask's IoU, and T's error on its slot over that of copying."""
    changes = configuration.changes_from_table({"scene.toys": [KITE]})
    life.reconfigure(configuration.config_of_branch(life.config, changes, life.tick))
    episode = Subject(life.organism, EPISODE_TICKS).episode
    for lived in range(EVERY, TICKS + 1, EVERY):
        for _ in range(EVERY):
            life.step()
        look = Subject(life.organism, EPISODE_TICKS)
        look.episode = episode
        with torch.no_grad():
            found = fineness(look)
        kinds = ("mask_iou", "prediction_error")
        yield lived, *(found.get(f"trial:fineness.{kind}.kite", torch.nan) for kind in kinds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("moments", nargs="+")
    for moment in parser.parse_args().moments:
        with restored(lineage_at(usual_home(None), moment)) as found:
            for lived, iou, error in curve(found.life):
                print(f"{moment} +{lived}: IoU {iou:.2f}, error {error:.3f}", flush=True)
                if iou >= LEAST_IOU and error <= MOST_ERROR:
                    print(f"{moment} learned it in {lived} ticks")
                    break
