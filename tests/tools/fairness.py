"""`make fairness`: how often a controller that is given the truth grasps each of the crib's toys
and rolls each way, and how often babbling does. Each seed is another layout of the toys."""

import argparse
from collections import Counter, defaultdict
from itertools import islice

import numpy as np

from tests.support import grasping, rolling
from tests.support.crib import GRASPABLE, babbling, crib, lay_out
from uema.agent.body.prone import lay_prone

_COLUMNS = ("trials", "first plan", "rehearsed", "in pain", "babbling", "babbling in pain")
_GRASP_TICKS = 120


def grasp(world, name, seed):
    """A row of `_COLUMNS`. Pain is that of the first plan, since rehearsal turns down any."""
    toy, state = world.survey.toys.index(name), world.state()
    tries = grasping.rehearse(world, toy, np.random.default_rng(seed))
    babbled = grasping.attempt(world, toy, islice(babbling(world), _GRASP_TICKS))
    world.restore(state)
    first = tries[0]
    return (
        1,
        first.is_grasped,
        tries[-1].is_good,
        first.pain > 0,
        babbled.is_grasped,
        babbled.pain > 0,
    )


def roll(world, to):
    """It has one plan, and no rehearsal."""
    if to == "supine":
        lay_prone(world)
    state = world.state()
    ticks, pain = rolling.attempt(world, to, rolling.rolling(world, to))
    world.restore(state)
    babbled, babbled_pain = rolling.attempt(world, to, babbling(world))
    world.restore(state)
    return 1, bool(ticks), bool(ticks), pain > 0, bool(babbled), babbled_pain > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=float, nargs="+", default=(3, 6, 12))
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    world = crib()
    print(f"{'':26}", *_COLUMNS, sep="  ")
    for months in options.months:
        counts = defaultdict(Counter)
        for seed in range(options.seeds):
            lay_out(world, months, seed)
            rows = {f"grasp {name}": grasp(world, name, seed) for name in GRASPABLE}
            rows |= {f"roll to {to}": roll(world, to) for to in ("prone", "supine")}
            for task, row in rows.items():
                counts[task].update(dict(zip(_COLUMNS, map(int, row), strict=True)))
        for task, count in counts.items():
            cells = (f"{count[column]:{len(column)}}" for column in _COLUMNS)
            print(f"{months:2g} months, {task:15}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
