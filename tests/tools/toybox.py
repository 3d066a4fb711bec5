"""Counts from the truth what a babbling infant sees in `toybox`: python -m tests.tools.toybox"""

from itertools import groupby

import click
import numpy as np

from uema.agent.body.setting_up import new_world
from uema.agent.body.survey import FIRST_TOY
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.lifecycle.config.configuration import config_at_birth

#: Ticks between two looks, and the levels of each channel that a colour rule can tell apart.
EVERY, LEVELS = 4, 16


def watched(seed, ticks):
    """Left eyes, their masks, the masks without the screen, and whether two toys touch."""
    config = config_at_birth({"scene.name": "toybox"})
    world = new_world(config.body, config.scene, None, config.components, seed)
    babbling, things, rows = Babbling(world.plan, world.streams), world.survey.geom_thing, []
    screen = things == FIRST_TOY + world.survey.toys.index("screen")
    for tick in range(ticks):
        if not tick % EVERY:
            view = world.eyes.look(world.data)
            world.model.geom_group[screen] = 5
            bare = world.eyes.look(world.data).things
            world.model.geom_group[screen] = 0
            pairs = world.data.contact.geom
            touch = ((things[pairs] >= FIRST_TOY) & ~screen[pairs]).all(1).any()
            rows.append((view.colour[0], view.things, bare, touch))
        world.act(commands_toward(world.plan, babbling.goals(tick, 1), world.muscles.target)[0])
    return world.survey.toys, *map(np.array, zip(*rows, strict=True))


def colour_iou(eyes, is_it):
    """Of the best set of colours for that thing, chosen with the truth."""
    bins = (eyes // (256 // LEVELS)).astype(int) @ LEVELS ** np.arange(3)
    every, own = (np.bincount(each, minlength=LEVELS**3) for each in (bins.ravel(), bins[is_it]))
    order = np.argsort(-own / every.clip(min=1))
    hit, chosen = own[order].cumsum(), every[order].cumsum()
    return (hit / (chosen + own.sum() - hit)).max()


@click.command()
@click.option("--seeds", default=3)
@click.option("--ticks", default=12_000)
def main(seeds, ticks):
    for seed in range(seeds):
        toys, eyes, masks, bare, touch = watched(seed, ticks)
        moving = (masks >= FIRST_TOY) & (masks != FIRST_TOY + toys.index("screen"))
        print(
            f"seed {seed}: toys touch on {touch.mean():.0%} of ticks, cross "
            f"{moving.any(0).mean():.0%} of the view, colour IoU {colour_iou(eyes, moving):.2f}"
        )
        for thing, name in enumerate(toys, FIRST_TOY):
            is_it = masks == thing
            share, in_view = is_it.mean((1, 2)), is_it.any((1, 2))
            hidden = ~in_view & (bare == thing).any((1, 2))
            runs = [len(list(run)) for is_hidden, run in groupby(hidden) if is_hidden]
            seconds = EVERY * TICK_SECONDS * np.array(runs or [0])
            low, middle, high = 100 * np.percentile(share[in_view], [10, 50, 90])
            print(
                f"  {name:6} in view {in_view.mean():.0%}, covers {middle:.1f}% ({low:.1f} to "
                f"{high:.1f}), crosses {is_it.any(0).mean():.0%}, hidden {len(runs)} times, "
                f"{(seconds >= 1).sum()} for 1 s or more, median {np.median(seconds):.1f} s, "
                f"longest {seconds.max():.1f} s, colour IoU {colour_iou(eyes, is_it):.2f}"
            )


if __name__ == "__main__":
    main()
