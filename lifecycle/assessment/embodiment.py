"""The figures of UEMA's half of the mind, and the fresh experience that each is taken on."""

from dataclasses import replace

from uema.agent.body.world import World
from uema.agent.body_model import Wiring
from uema.agent.chance import Chance
from uema.agent.knowledge import Knowledge, Stage
from uema.agent.lesions import in_force
from uema.lifecycle.assessment import selfhood
from uema.lifecycle.assessment.clip import Clip, Figures, record
from uema.lifecycle.assessment.cue import memory_gain
from uema.lifecycle.assessment.free_play import free_play
from uema.lifecycle.assessment.probes import probes
from uema.lifecycle.assessment.reaching import reaching
from uema.lifecycle.assessment.tokens import follow, prediction
from uema.lifecycle.organism import Organism

#: Ticks of the clip for each update of the course in signals, and for each trial of reaching.
_TICKS_AN_UPDATE, _TICKS_A_REACH = 16, 96


def _world(organism: Organism) -> World:
    world = organism.new_world(organism.config)
    world.impair(in_force(organism.config.lesions, organism.tick))
    return world


def body_model(organism: Organism, clip: Clip) -> Figures:
    config, knowledge, ticks = organism.config, organism.schooling.knowledge, len(clip.motor)
    world, model, chance = _world(organism), knowledge.body, Chance(config.seed)
    lesions = world.lesions
    wiring = Wiring.of(config, lesions)
    followed = follow(model, clip, wiring)
    figures = prediction(model, clip, followed)
    states = followed.self_state
    figures |= selfhood.forecasts(model.self_state, clip, states, wiring.grounded)
    figures |= selfhood.ranking(world, model.self_state, clip, states, wiring.grounded, chance)

    resisted = record(_world(organism), knowledge, config.seed, ticks, lesions, resisted=True)
    figures |= probes(model, Knowledge(world.plan, config.mind, chance).body, clip, resisted)
    signalling = _world(organism)
    signalling.eyes.scene = replace(signalling.scene, signals=True)
    signals = record(signalling, knowledge, config.seed, ticks, lesions)
    return figures | memory_gain(model, signals, ticks // _TICKS_AN_UPDATE, wiring.memory, chance)


def skills(organism: Organism, clip: Clip) -> Figures:
    """Before intention has begun there is nothing to try, and every figure is None."""
    mind, chance = organism.mind, Chance(organism.config.seed)
    ticks = len(clip.motor) * (organism.development.stage == Stage.COHERENCE)
    reached = reaching(_world(organism), mind, clip, ticks // _TICKS_A_REACH, chance)
    return reached | free_play(
        _world(organism), mind, organism.tick, max(ticks * 5 // 4, 2), chance
    )
