"""The figures of UEMA's half of the mind, and the fresh experience that each is taken on."""

from dataclasses import replace

from uema.agent.components import Components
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
#: Ticks of the episode for each update of the course in signals.
_TICKS_AN_UPDATE = 16


def predictions(subject: Subject) -> Figures:
    return prediction(subject.components.body_model.network, subject.episode, subject.followed)


def read_outs(subject: Subject) -> Figures:
    newborn = Components(
        subject.world.plan, subject.config.model_copy(update={"reseed": 0})
    ).body_model.network
    resisted = subject.record(subject.new_world(), resisted=True)
    return probes(subject.components.body_model.network, newborn, subject.episode, resisted)


def memory(subject: Subject) -> Figures:
    world, updates = subject.new_world(), subject.ticks // _TICKS_AN_UPDATE
    world.eyes.scene = replace(world.scene, signals=True)
    given = (
        subject.components.body_model.network,
        subject.record(world),
        updates,
        subject.wiring.memory,
    )
    return memory_gain(*given, subject.streams, subject.organism.scheduler.device)


def forecasts(subject: Subject) -> Figures:
    given = (
        subject.components.body_model.network.self_state,
        subject.episode,
        subject.followed.self_state,
    )
    return selfhood.forecasts(*given, subject.wiring.grounded) | selfhood.ranking(
        subject.new_world(), *given, subject.wiring.grounded, subject.streams
    )


def membership(subject: Subject) -> Figures:
    return selfhood.schema(
        subject.world, subject.components, subject.episode, subject.percept.slots, subject.matching
    )
