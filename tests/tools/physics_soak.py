"""`make physics-soak`: treat the crib's physics roughly at every age, and report the extremes."""

import argparse
from dataclasses import dataclass, field, fields
from itertools import islice

import numpy as np

from tests.support.crib import babbling, crib, lay_out
from tests.support.rolling import rolling
from uema.agent.body.carer import Care
from uema.agent.body.handling import LAYING_TICKS
from uema.agent.body.prone import lay_prone
from uema.agent.body.rooms import CRIB_HALF_WIDTH, CRIB_MIDDLE
from uema.agent.body.survey import BODY
from uema.agent.common.babbling import commands_toward
from uema.agent.common.vocabulary import TICK_SECONDS

_PATIENCE_SECONDS = 2


@dataclass
class Extremes:
    """Of one kind of treatment. Speeds are the mean over a tick."""

    ticks: int = 0
    faults: int = 0
    #: Ticks of pain that no prickly toy caused.
    painful_ticks: int = 0
    body_m_per_s: float = 0.0
    toy_m_per_s: float = 0.0
    #: How far the body reaches into the room and into itself, and a toy into anything.
    room_mm: float = 0.0
    self_mm: float = 0.0
    toy_mm: float = 0.0
    #: What should have come about and did not.
    failures: list = field(default_factory=list)

    def note(self, **values):
        for name, value in values.items():
            setattr(self, name, max(getattr(self, name), float(value)))


class PhysicsSoak:
    """Each of `TREATMENTS` begins with the infant as at birth, among all the toys."""

    def __init__(self, seed=0, ticks=300):
        self._seed, self._ticks, self._random = seed, ticks, np.random.default_rng(seed)
        self.found = {name: Extremes() for name in TREATMENTS}

    def run(self, months):
        self._world, self._months = crib(routine={"patience_seconds": _PATIENCE_SECONDS}), months
        for number, (name, treat) in enumerate(TREATMENTS.items()):
            self._now = self.found[name]
            self._world.on_warning = self._fail
            lay_out(self._world, months, 1000 * self._seed + 10 * months + number)
            treat(self)

    def babble(self):
        self._live(babbling(self._world), self._ticks)

    def thrash(self):
        self._live(self._thrashing(), self._ticks)

    def roll_into_a_wall(self):
        """From beside one, both to its left and to its right."""
        for side in (-1, 1):
            heading = self._random.uniform(-15, 15)
            place = CRIB_MIDDLE + (0.1, side * (CRIB_HALF_WIDTH - 0.3))  # noqa: RUF005
            self._lay(place, heading, self._still())
            for to in ("prone", "supine"):
                self._live(rolling(self._world, to), self._ticks // 5)

    def lay_down(self):
        """From the front, from mid-roll, and from whatever posture thrashing ends in."""
        lay_prone(self._world)
        for before, ticks in ((self._still, 1), (self._rolling, 36), (self._thrashing, 50)):
            counted, self._now = self._now, Extremes()
            self._live(before(), ticks)
            self._now = counted
            self._lay(None, None, babbling(self._world))
            self._live(babbling(self._world), 10)
            if (up := self._world.truth().chest_up) < 0.5:
                self._fail(f"chest_up is {up:.2f} after it was laid on its back")

    def return_toys(self):
        """From anywhere in the crib, and from outside it."""
        world, rigging = self._world, self._world.rigging
        loose = [n for n, rig in enumerate(rigging.rigs) if rig.toy.motion == "loose"]
        for toy, distance in zip(loose, self._random.permutation([0.55, 0.65, 1.1]), strict=True):
            angle = self._random.uniform(0, 2 * np.pi)
            place = np.r_[CRIB_MIDDLE + distance * np.array([np.cos(angle), np.sin(angle)]), 0.35]
            rigging.send_home(toy, place - rigging.home(toy))
        world.restore(world.state())
        self._live(self._still(), round(_PATIENCE_SECONDS / TICK_SECONDS) + 70)
        for toy in loose:
            if (off := np.linalg.norm(rigging.pose(toy)[0] - rigging.home(toy))) > 0.05:
                self._fail(f"{rigging.names[toy]} lies {off:.2f} m from where it was returned to")

    def sleep(self, pace=0):
        """After a waking hour at the usual pace. Only what follows falling asleep is counted."""
        world, counted, self._now = self._world, self._now, Extremes()
        self._live(self._sleeping(), 70, asleep=True)
        self._now, body = counted, world.body
        world.body = body.model_copy(update={"months_per_hour": pace})
        world.ageing.due += 4
        self._live(self._sleeping(), max(self._ticks // 5, 26), asleep=True)
        world.body = body
        if pace and self._months < 24 and world.age_months == self._months:
            self._fail("it did not grow")

    def _fail(self, what):
        self._now.failures.append(f"at {self._months} months: {what}")

    def _lay(self, position, heading, commands):
        care = Care(self._world, "soak", {}, asleep=False)
        care.lay_on_back(position, heading)
        self._world.handling.begin(*care.actions)
        self._live(commands, LAYING_TICKS)

    def _still(self):
        while True:
            yield np.zeros(len(self._world.plan.motors), np.float32)

    def _rolling(self):
        return rolling(self._world, "prone")

    def _thrashing(self):
        """Full commands, each kept for up to a second, so that joints run into their limits."""
        while True:
            command = self._random.choice(np.float32([-1, 1]), len(self._world.plan.motors))
            yield from [command] * self._random.integers(1, 21)

    def _sleeping(self):
        plan = self._world.plan
        while True:
            yield 0.5 * commands_toward(plan, plan.sleep_rest[None], self._world.muscles.target)[0]

    def _live(self, commands, ticks, asleep=False):
        world, now = self._world, self._now
        prickly = [toy.prickly for toy in world.scene.toys]
        for command in islice(commands, ticks):
            parts, toys = world.data.xpos[world.survey.is_body], world.truth().toys
            now.faults += not world.act(command, asleep)
            truth, contact = world.truth(), world.data.contact
            pain = world.skin.pain(world.touch.forces, len(world.plan.limbs))
            now.ticks += 1
            now.painful_ticks += int(pain.any() and not truth.touching[prickly].any())
            moves = np.linalg.norm(world.data.xpos[world.survey.is_body] - parts, axis=1)
            toy_moves = np.linalg.norm(truth.toys - toys, axis=1)
            low, high = np.sort(world.survey.geom_thing[contact.geom], 1).T
            depth = -1000 * contact.dist
            now.note(
                body_m_per_s=moves.max() / TICK_SECONDS,
                # A carer's speed is not the physics'.
                toy_m_per_s=np.nanmax(toy_moves) / TICK_SECONDS * (not truth.handled),
                room_mm=depth[(low < BODY) & (high == BODY)].max(initial=0),
                self_mm=depth[(low == BODY) & (high == BODY)].max(initial=0),
                toy_mm=depth[high > BODY].max(initial=0),
            )
        if np.abs(world.data.body("pelvis").xpos[:2] - CRIB_MIDDLE).max() > CRIB_HALF_WIDTH:
            self._fail("it has left the crib")


TREATMENTS = {
    "babbling": PhysicsSoak.babble,
    "full random commands": PhysicsSoak.thrash,
    "rolling at a wall": PhysicsSoak.roll_into_a_wall,
    "laid on its back": PhysicsSoak.lay_down,
    "toys returned": PhysicsSoak.return_toys,
    "asleep, no growth": PhysicsSoak.sleep,
    "asleep, 4 months/h": lambda soak: soak.sleep(4),
    "asleep, 100 months/h": lambda soak: soak.sleep(100),
    "asleep, 10,000 months/h": lambda soak: soak.sleep(10_000),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, nargs="+", default=range(1, 25))
    parser.add_argument("--ticks", type=int, default=300, help="of babbling, at each age")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    soak = PhysicsSoak(options.seed, options.ticks)
    for months in options.months:
        soak.run(months)
    names = [each.name for each in fields(Extremes)][:-1]
    print(" " * 24, *names)
    for treatment, found in soak.found.items():
        print(f"{treatment:24}", *(f"{round(getattr(found, n), 3):{len(n)}g}" for n in names))
    failures = [f"{name}, {why}" for name, found in soak.found.items() for why in found.failures]
    print(*failures, sep="\n")
    raise SystemExit(bool(failures) or any(found.faults for found in soak.found.values()))


if __name__ == "__main__":
    main()
