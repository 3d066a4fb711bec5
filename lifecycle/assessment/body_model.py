"""The figures of UEMA's half of the mind, and the fresh experience that each is taken on."""

from dataclasses import replace

from uema.agent.knowledge import Knowledge
from uema.lifecycle.assessment import selfhood
from uema.lifecycle.assessment.clip import Figures
from uema.lifecycle.assessment.cue import memory_gain
from uema.lifecycle.assessment.look import Look
from uema.lifecycle.assessment.probes import probes
from uema.lifecycle.assessment.tokens import prediction

PREDICTION = tuple(
    f"tokens.{name}"
    for name in ("vs_copy", "command_gain", "dimensions", "memory_size", "memory_constant")
)
#: Ticks of the clip for each update of the course in signals.
_TICKS_AN_UPDATE = 16


def predictions(look: Look) -> Figures:
    return prediction(look.knowledge.body, look.clip, look.followed)


def read_outs(look: Look) -> Figures:
    newborn = Knowledge(look.world.plan, look.config.mind, look.chance).body
    resisted = look.record(look.new_world(), resisted=True)
    return probes(look.knowledge.body, newborn, look.clip, resisted)


def memory(look: Look) -> Figures:
    world, updates = look.new_world(), look.ticks // _TICKS_AN_UPDATE
    world.eyes.scene = replace(world.scene, signals=True)
    given = (look.knowledge.body, look.record(world), updates, look.wiring.memory)
    return memory_gain(*given, look.chance, look.organism.schooling.device)


def forecasts(look: Look) -> Figures:
    given = (look.knowledge.body.self_state, look.clip, look.followed.self_state)
    return selfhood.forecasts(*given, look.wiring.grounded) | selfhood.ranking(
        look.new_world(), *given, look.wiring.grounded, look.chance
    )


def membership(look: Look) -> Figures:
    return selfhood.schema(look.world, look.knowledge, look.clip, look.percept.slots, look.matching)
