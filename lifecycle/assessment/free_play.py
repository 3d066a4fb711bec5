"""BabyBench's two scores, for the agent left to itself, for smooth noise and for babbling."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from uema.agent.body.observer import Observer
from uema.agent.body.world import World
from uema.agent.body_model.wellness import wellness
from uema.agent.common.babbling import Babbling
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.common.stages import Stage
from uema.agent.mind import Mind
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.policies import Policy, by_babbling, by_mind
from uema.lifecycle.assessment.subject import Subject

#: Smooth noise is an Ornstein-Uhlenbeck process on the commands: its time constant in ticks, its
#: standard deviation, and the draws that are averaged.
NOISE_TICKS, NOISE_SIZE, NOISE_DRAWS = 5, 0.5, 3
_FELT_EVERY = 2


@dataclass(frozen=True)
class Play:
    """The scores of one spell of free movement."""

    self_touch: float
    hand_regard: float
    #: Metres that a limb's end moves in a tick.
    speed: float
    #: Mean wellness without the extent of the self, and the share of ticks that hurt.
    wellness: float
    pain: float


def play(world: World, policy: Policy, ticks: int) -> Play:
    """The world is left as it was found."""
    observer, before, ends = Observer(world.survey), world.state(), world.survey.hands()
    touched, regard, places = observer.self_touches(world.data), [], []
    felt = []
    for tick in range(ticks):
        world.act(policy(tick))
        touched |= observer.self_touches(world.data)
        regard.append(observer.hand_regard(world.data))
        places.append(world.data.xpos[ends])
        if tick % _FELT_EVERY == 0:
            readings = world.sense(eyes_open=False)[0]
            felt.append((wellness(readings), float(readings.pain.any())))
    world.restore(before)
    moves = np.linalg.norm(np.diff(places, axis=0), axis=-1)
    return Play(
        _over(touched.sum(), observer.touchable),
        float(np.mean(regard)),
        _over(moves.sum(), moves.size),
        *np.mean(felt, 0).tolist(),
    )


FREE_PLAY = (
    *("skills.self_touch", "skills.hand_regard"),
    *("intention.speed", "intention.wellness", "intention.pain"),
)


def free_play(subject: Subject) -> Figures:
    """The mind goes on from its age, with what it remembers, and learns nothing."""
    organism, world, mind, streams = (
        subject.organism,
        subject.new_world(),
        subject.new_mind(Mind),
        subject.streams,
    )
    ticks = subject.ticks * 5 // 4 if organism.development.stage == Stage.COHERENCE else 2
    mind.restore(organism.mind.state())
    plan, agent = world.plan, by_mind(world, mind, organism.tick)
    babble = by_babbling(world, Babbling(plan, streams, "free play"))
    mind.lose_track()
    own, babbled = play(world, agent, ticks), play(world, babble, ticks)
    draws = [_smooth_noise(ticks, len(plan.motors), streams, n) for n in range(NOISE_DRAWS)]
    noise = float(np.mean([_self_touch(world, draw) for draw in draws]))
    return {
        "skills.self_touch": own.self_touch,
        "skills.self_touch_noise": noise,
        "skills.self_touch_babbling": babbled.self_touch,
        "skills.self_touch_vs_noise": _over(own.self_touch, noise),
        "skills.hand_regard": own.hand_regard,
        "skills.hand_regard_babbling": babbled.hand_regard,
        "skills.hand_regard_vs_babbling": _over(own.hand_regard, babbled.hand_regard),
        "intention.speed_vs_babbling": _over(own.speed, babbled.speed),
        "intention.wellness": own.wellness,
        "intention.wellness_babbling": babbled.wellness,
        "intention.pain": own.pain,
        "intention.pain_babbling": babbled.pain,
    }


def _self_touch(world: World, commands: Array) -> float:
    """As `play` scores it, without the cost of sensing."""
    observer, before = Observer(world.survey), world.state()
    touched = observer.self_touches(world.data)
    for command in commands:
        world.act(command)
        touched |= observer.self_touches(world.data)
    world.restore(before)
    return _over(touched.sum(), observer.touchable)


def _smooth_noise(ticks: int, motors: int, streams: RandomStreams, draw: int) -> Array:
    kept = np.exp(-1 / NOISE_TICKS)
    kicks = streams.stream("smooth noise", draw).standard_normal((ticks, motors))
    noise = lfilter([NOISE_SIZE * np.sqrt(1 - kept**2)], [1, -kept], kicks, axis=0)
    return np.asarray(noise.clip(-1, 1), np.float32)


def _over(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom else np.nan
