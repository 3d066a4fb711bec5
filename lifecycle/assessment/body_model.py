"""The figures of UEMA's half of the mind, and the fresh experience that each is taken on."""

from dataclasses import replace

from uema.agent.knowledge import Knowledge
from uema.lifecycle.assessment import selfhood
from uema.lifecycle.assessment.cue import memory_gain
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.read_outs import probes
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.assessment.tokens import prediction

PREDICTION = tuple(
    f"tokens.{name}"
    for name in ("vs_copy", "command_gain", "dimensions", "memory_size", "memory_constant")
)
#: Ticks of the clip for each update of the course in signals.
_TICKS_AN_UPDATE = 16


def predictions(subject: Subject) -> Figures:
    return prediction(subject.knowledge.body, subject.episode, subject.followed)


def read_outs(subject: Subject) -> Figures:
    newborn = Knowledge(subject.world.plan, subject.config.mind, subject.streams).body
    resisted = subject.record(subject.new_world(), resisted=True)
    return probes(subject.knowledge.body, newborn, subject.episode, resisted)


def memory(subject: Subject) -> Figures:
    world, updates = subject.new_world(), subject.ticks // _TICKS_AN_UPDATE
    world.eyes.scene = replace(world.scene, signals=True)
    given = (subject.knowledge.body, subject.record(world), updates, subject.wiring.memory)
    return memory_gain(*given, subject.streams, subject.organism.scheduler.device)


def forecasts(subject: Subject) -> Figures:
    given = (subject.knowledge.body.self_state, subject.episode, subject.followed.self_state)
    return selfhood.forecasts(*given, subject.wiring.grounded) | selfhood.ranking(
        subject.new_world(), *given, subject.wiring.grounded, subject.streams
    )


def membership(subject: Subject) -> Figures:
    return selfhood.schema(
        subject.world, subject.knowledge, subject.episode, subject.percept.slots, subject.matching
    )
