"""Plug-ins that each break one rule of the contract, and a sound goal space."""

import os
import random

import numpy as np
import torch
from torch import nn

from uema.agent.interfaces import (
    Column,
    Drive,
    Dynamics,
    GoalSpace,
    GoalSpaceSettings,
    Prediction,
    Probe,
    Sense,
    SlotEncoder,
    setting,
)


class Extremes(GoalSpace):
    """Each joint at the lowest, and at the highest, that it has been."""

    class Settings(GoalSpaceSettings):
        every: int | None = setting(40, "Ticks between two of its goals.")

    joint_weight = 2.0

    def __init__(self, context):
        super().__init__(context)
        self.outcomes = 2 * len(self.plan.joint_limb)

    def misses(self, percept, memory):
        angles = percept.readings.senses["proprioception"][:, 0].astype(float)
        return (1 + np.concatenate([angles, -angles]).clip(-1, 1)) / 2


class Counting(Drive):
    def __init__(self, context):
        super().__init__(context)
        self.register_buffer("count", torch.zeros(()))


class Noisy(Counting):
    """Sound, though its layers behave otherwise in training mode, and it draws random numbers."""

    def __init__(self, context):
        super().__init__(context)
        self.net = nn.Sequential(nn.BatchNorm1d(self.layout.width), nn.Dropout())

    def reward(self, percept, carry):
        carry["usual"] = carry.get("usual", torch.zeros(())).lerp(torch.rand(()), 0.1)
        return float((self.net(percept.slots).mean() + carry["usual"]).tanh())

    def evaluate(self, lesson):
        return {"size": float(self.loss(lesson.fresh["slots"].flatten(0, 1)))}

    def update(self, lesson):
        assert self.net.training
        return {"loss": self.fit(self.loss, lesson.fresh["slots"][:2], lesson)}

    def loss(self, slots):
        return self.net(slots).square().mean()


class Raises(Drive):
    def reward(self, percept, carry):
        return 1 / percept.tick


class Greedy(Drive):
    def reward(self, percept, carry):
        return 7.0


class Listing(Drive):
    def reward(self, percept, carry):
        carry["last"] = [0.1]
        return 0.0


class NegativeVariance(Dynamics):
    def predict(self, slots, efference, is_self, carry):
        return Prediction(slots, -torch.ones_like(slots), carry)


class Overlapping(SlotEncoder):
    def segment(self, pixels, carry):
        attention = pixels.seeing[:, None].expand(-1, self.layout.slots - 1, -1)
        return attention, torch.zeros(*attention.shape[:2], self.settings.code), carry


class OneShort(Extremes):
    def misses(self, percept, memory):
        return super().misses(percept, memory)[1:]


class LogsAnArray(Probe):
    def observe(self, seen):
        seen.log({"pain": seen.row["pain"]})
        return {}


class LearnsFromItsExam(Counting):
    def evaluate(self, lesson):
        self.count += 1


class SpoilsTheLesson(Drive):
    def update(self, lesson):
        lesson.fresh["slots"].mul_(2)


class LearnsAsItActs(Counting):
    def reward(self, percept, carry):
        self.count += 1
        return 0.0


class Untrained(Drive):
    def __init__(self, context):
        super().__init__(context)
        self.layer = nn.Linear(1, 1)


class Silent(Probe):
    def columns(self):
        return {"never": Column("Forgotten")}


class PlainAttribute(Counting):
    lessons = 0

    def update(self, lesson):
        self.lessons += 1
        self.count.fill_(self.lessons)


class NumpyDraws(Drive):
    def reward(self, percept, carry):
        return np.random.random()


class UnseededBirth(Counting):
    def __init__(self, context):
        super().__init__(context)
        self.count.fill_(random.random())


class KnowsItsProcess(Counting):
    def update(self, lesson):
        self.count += os.getpid() % 2**20


class Pushes(Probe):
    def observe(self, seen):
        seen.world.data.qvel[0] += 0.1
        return {}


class CountsFromBirth(Drive):
    def reward(self, percept, carry):
        carry["age"] = carry["age"] + 1 if percept.tick else torch.zeros(())
        return 0.0


class Stares(Drive):
    def reward(self, percept, carry):
        return percept.readings.senses["eye_left"].mean() / 255


class NeedsEyes(Probe):
    def __init__(self, context):
        super().__init__(context)
        if not self.plan.eyes:
            raise ValueError("it needs eyes")


class SmallBatches(Dynamics):
    def predict(self, slots, efference, is_self, carry):
        if len(slots) > 30:
            raise ValueError("too many")
        return Prediction(slots, torch.ones_like(slots), carry)

    def update(self, lesson):
        return {}


too_loud = Sense(lambda model, data: [1e9 * (data.time > 1)])
