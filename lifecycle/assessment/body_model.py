"""The figures of UEMA's half of the mind, and the fresh experience that each is taken on."""

from dataclasses import replace

from uema.agent.knowledge import Knowledge
from uema.lifecycle.assessment import selfhood
from uema.lifecycle.assessment.cue import memory_gain
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.read_outs import probes
from uema.lifecycle.assessment.testbed import Testbed
from uema.lifecycle.assessment.tokens import prediction

PREDICTION = tuple(
    f"tokens.{name}"
    for name in ("vs_copy", "command_gain", "dimensions", "memory_size", "memory_constant")
)
#: Ticks of the clip for each update of the course in signals.
_TICKS_AN_UPDATE = 16


def predictions(testbed: Testbed) -> Figures:
    return prediction(testbed.knowledge.body, testbed.episode, testbed.followed)


def read_outs(testbed: Testbed) -> Figures:
    newborn = Knowledge(testbed.world.plan, testbed.config.mind, testbed.streams).body
    resisted = testbed.record(testbed.new_world(), resisted=True)
    return probes(testbed.knowledge.body, newborn, testbed.episode, resisted)


def memory(testbed: Testbed) -> Figures:
    world, updates = testbed.new_world(), testbed.ticks // _TICKS_AN_UPDATE
    world.eyes.scene = replace(world.scene, signals=True)
    given = (testbed.knowledge.body, testbed.record(world), updates, testbed.wiring.memory)
    return memory_gain(*given, testbed.streams, testbed.organism.scheduler.device)


def forecasts(testbed: Testbed) -> Figures:
    given = (testbed.knowledge.body.self_state, testbed.episode, testbed.followed.self_state)
    return selfhood.forecasts(*given, testbed.wiring.grounded) | selfhood.ranking(
        testbed.new_world(), *given, testbed.wiring.grounded, testbed.streams
    )


def membership(testbed: Testbed) -> Figures:
    return selfhood.schema(
        testbed.world, testbed.knowledge, testbed.episode, testbed.percept.slots, testbed.matching
    )
