"""What the slots of each `self` event really held: `python -m tests.tools.self_events NAME...`"""

import sys

import numpy as np

from uema.api import open_life

#: The ticks before an event on which each slot's pixels are looked up in the true masks.
TICKS = 200


def holder(episodes, slot, tick):
    recent = episodes.isel(tick=slice(max(tick - TICKS, 0), tick))
    things = recent.truth_mask.values[recent.slot_mask.values == slot]
    thing = np.bincount(things).argmax() if len(things) else None
    return {None: "nothing", 0: "background", 1: "body"}.get(thing, "toy")


def main(names):
    for name in names:
        life = open_life(name)
        episodes = life.episodes(truth=True)
        events = [
            f"{tick} ({', '.join(holder(episodes, slot, tick) for slot in slots)})"
            for tick, slots in ((e.tick, e.slots) for e in life.history("self").itertuples())
        ]
        print(name, f"dynamics at {life.stages.get('dynamics')}:", "; ".join(events))


if __name__ == "__main__":
    main(sys.argv[1:])
