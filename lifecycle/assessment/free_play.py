"""BabyBench's two scores, for the agent left to itself, for smooth noise and for babbling."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from uema.agent.action.babbling import Babbling
from uema.agent.body.observer import Observer
from uema.agent.body.world import World
from uema.agent.chance import Chance
from uema.agent.mind import Mind
from uema.agent.readings import Array
from uema.lifecycle.assessment.clip import Figures
from uema.lifecycle.assessment.policies import Policy, by_babbling, by_mind

#: Smooth noise is an Ornstein-Uhlenbeck process on the commands: its time constant in ticks, its
#: standard deviation, and the draws that are averaged.
NOISE_TICKS, NOISE_SIZE, NOISE_DRAWS = 5, 0.5, 3


@dataclass(frozen=True)
class Play:
    self_touch: float
    hand_regard: float
    #: Metres that a limb's end moves in a tick.
    speed: float


def play(world: World, policy: Policy, ticks: int) -> Play:
    """The world is left as it was found."""
    observer, before, ends = Observer(world.survey), world.state(), world.survey.hands()
    touched, regard, places = observer.self_touches(world.data), [], []
    for tick in range(ticks):
        world.act(policy(tick))
        touched |= observer.self_touches(world.data)
        regard.append(observer.hand_regard(world.data))
        places.append(world.data.xpos[ends])
    world.restore(before)
    moves = np.linalg.norm(np.diff(places, axis=0), axis=-1)
    return Play(
        _over(touched.sum(), observer.touchable),
        float(np.mean(regard)),
        _over(moves.sum(), moves.size),
    )


def free_play(world: World, mind: Mind, age: int, ticks: int, chance: Chance) -> Figures:
    """The mind goes on from its `age`, with what it remembers, and learns nothing."""
    plan, agent = world.plan, by_mind(world, mind, age)
    babble = by_babbling(world, Babbling(plan, chance, "free play"))
    mind.lose_track()
    own, babbled = play(world, agent, ticks), play(world, babble, ticks)
    draws = [_smooth_noise(ticks, len(plan.motors), chance, n) for n in range(NOISE_DRAWS)]
    noise = float(np.mean([play(world, draw.__getitem__, ticks).self_touch for draw in draws]))
    return {
        "skills.self_touch": own.self_touch,
        "skills.self_touch_noise": noise,
        "skills.self_touch_babbling": babbled.self_touch,
        "skills.self_touch_vs_noise": _over(own.self_touch, noise),
        "skills.hand_regard": own.hand_regard,
        "skills.hand_regard_babbling": babbled.hand_regard,
        "skills.hand_regard_vs_babbling": _over(own.hand_regard, babbled.hand_regard),
        "intention.speed_vs_babbling": _over(own.speed, babbled.speed),
    }


def _smooth_noise(ticks: int, motors: int, chance: Chance, draw: int) -> Array:
    kept = np.exp(-1 / NOISE_TICKS)
    kicks = chance.stream("smooth noise", draw).standard_normal((ticks, motors))
    noise = lfilter([NOISE_SIZE * np.sqrt(1 - kept**2)], [1, -kept], kicks, axis=0)
    return np.asarray(noise.clip(-1, 1), np.float32)


def _over(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else np.nan
