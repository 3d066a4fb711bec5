"""The self state's forecasts, and the body schema."""

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor

from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.body.world import World
from uema.agent.body_model.self_state import (
    FORECAST_TICKS,
    STRIDE,
    Condition,
    SelfState,
    condition_of,
)
from uema.agent.body_model.wellness import forecast_wellness, wellness
from uema.agent.common.babbling import Babbling, commands_toward, targets_along
from uema.agent.common.batches import as_tensors
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.components import Components
from uema.lifecycle.assessment.episode import Episode, Figures
from uema.lifecycle.assessment.read_outs import auc
from uema.lifecycle.assessment.segmentation import Matching

#: The commands that are ranked: babbling of these sizes, where 1 is the usual.
SIZES = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0)


def _condition(episode: Episode, ticks: Tensor) -> Condition:
    felt = {
        n: s[ticks.numpy()] for n, s in episode.senses.items() if not n.startswith(("eye", "depth"))
    }
    return condition_of(as_tensors(felt))


def forecasts(model: SelfState, episode: Episode, states: Tensor, grounded: bool) -> Figures:
    """Skin and motors wear at very different rates, so each gets its own ratio."""
    ticks = torch.arange(FORECAST_TICKS, len(states) - FORECAST_TICKS)
    now, then = _condition(episode, ticks), _condition(episode, ticks + FORECAST_TICKS).wear
    every = torch.tensor(episode.senses["target"]).float()
    targets = every[ticks[:, None] + torch.arange(1, FORECAST_TICKS + 1)]
    # Other commands are other changes of target, from the same start.
    others = now.target[:, None] + (targets - now.target[:, None]).roll(len(ticks) // 2, 0)

    def over(errors: Tensor, baseline: Tensor) -> Tensor:
        """For skin and for motors; NaN for one that did not wear at all."""
        top, bottom = (
            torch.zeros(2).index_add(0, model.kind, each.square().sum(0))
            for each in (errors, baseline)
        )
        return torch.where(bottom > 0, top / bottom, torch.nan)

    def error(path: Tensor) -> Tensor:
        wear = model.forecast(states[ticks], now, path.clamp(-1, 1), grounded)[0][:, -1]
        return over(wear - then, now.wear - then)

    told, misled = error(targets), error(others)
    present = over(model.learned_present(states[ticks]) - now.wear, now.wear)
    return {
        "selfhood.forecast": float(told.nanmean()),
        "selfhood.forecast.skin": float(told[0]),
        "selfhood.forecast.motors": float(told[1]),
        "selfhood.forecast.command_gain": float(misled.nanmean() / told.nanmean() - 1),
        "selfhood.learned_present": float(present.nanmean()),
    }


def ranking(
    world: World,
    model: SelfState,
    episode: Episode,
    states: Tensor,
    grounded: bool,
    streams: RandomStreams,
) -> Figures:
    """From moments of the episode, each command is forecast, and then really carried out."""
    plan, babbling, agreements = world.plan, Babbling(world.plan, streams, "ranking"), []
    for tick, moment in episode.moments.items():
        takes = np.stack([babbling.goals(tick, FORECAST_TICKS, n) for n in range(len(SIZES))])
        goals = (plan.rest + np.array(SIZES, np.float32)[:, None, None] * (takes - plan.rest)).clip(
            -1, 1
        )
        target, same = episode.senses["target"][tick], torch.full((len(SIZES),), tick)
        path = targets_along(
            plan, torch.tensor(goals), torch.tensor(target).float(), FORECAST_TICKS
        )
        forecast = model.forecast(states[same], _condition(episode, same), path, grounded)
        commands, measured = commands_toward(plan, goals, target), []
        for command in commands:
            world.restore(moment)
            measured.append(_wellness_under(world, command))
        if np.ptp(measured):
            expected = forecast_wellness(*forecast, model.sites).mean(1).numpy()
            guesses = (expected, -np.abs(commands).mean((1, 2)))
            agreements.append([spearmanr(guess, measured).statistic for guess in guesses])
    learned, by_effort = np.mean(agreements, 0) if agreements else (None, None)
    return {"selfhood.forecast.ranking": learned, "selfhood.forecast.ranking_by_effort": by_effort}


def _wellness_under(world: World, commands: Array) -> float:
    felt = []
    for tick, command in enumerate(commands, start=1):
        world.act(command)
        if tick % STRIDE == 0:
            felt.append(wellness(world.sense(eyes_open=False)[0]))
    return float(np.mean(felt))


def schema(
    world: World, components: Components, episode: Episode, slots: Tensor, matching: Matching
) -> Figures:
    """The life's statistics, tried on the episode. The first part is a member by definition."""
    learned, parts = components.body_schema, torch.tensor(episode.senses["parts"]).float()
    toys: dict[bool, list[int]] = {False: [], True: []}
    for thing, name in enumerate(world.survey.toys, start=FIRST_TOY):
        toys[world.scene.motions.get(name) == "tethered"] += matching.slots.get(thing, [])
    body = matching.slots.get(BODY, [])
    felt, seen = learned.tried(episode.efference, parts, slots)
    felt_shifted, seen_shifted = learned.tried(episode.efference, parts, slots, len(slots) // 3)
    return {
        "selfhood.schema_auc": auc(
            torch.cat([felt[1:], seen[body]]).numpy(), seen[toys[False]].numpy()
        ),
        "selfhood.schema_auc_shifted": auc(
            torch.cat([felt_shifted[1:], seen_shifted[body]]).numpy(),
            seen_shifted[toys[False]].numpy(),
        ),
        "selfhood.membership.felt_body": float(felt[1:].mean()),
        "selfhood.membership.seen_body": float(seen[body].mean()),
        "selfhood.membership.tethered": float(seen[toys[True]].mean()),
        "selfhood.membership.other_toys": float(seen[toys[False]].mean()),
    }
