"""UEMA's half of the acting mind: it feels the body, remembers outcomes, and keeps a goal."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from uema.agent.action.delegation import Delegates
from uema.agent.action.geography import Geography
from uema.agent.action.intention import Intention, Pursuit
from uema.agent.action.search import Search
from uema.agent.body_awareness import Recent, expecting, take_in
from uema.agent.body_model import Understanding, Wiring
from uema.agent.chance import Chance
from uema.agent.knowledge import Knowledge
from uema.agent.prediction.outlook import Stance
from uema.agent.readings import Array, Readings
from uema.agent.selfhood.self_state import condition_of
from uema.agent.selfhood.wellness import accustomed, wellness
from uema.agent.settings import LesionSettings, MindSettings, SelfSettings
from uema.agent.vocabulary import Kind

#: One lesson's ticks in this many are babbled, and enough before them to get back to rest.
BABBLE_EVERY, _RETURN_TICKS = 8, 12

View = dict[str, Array | Tensor | float]


@dataclass(frozen=True)
class Bodily:
    """All that one tick hands to the next."""

    recent: Recent
    intention: Intention
    usual_wellness: float = 0.0


@dataclass(frozen=True)
class Felt:
    """One tick of the body, as sensed and as understood."""

    tick: int
    readings: Readings
    batch: dict[str, Tensor]
    understood: Understanding
    context: Tensor
    #: Wellness, less what the body is used to.
    ease: float
    wiring: Wiring
    lesions: LesionSettings
    view: View


class Embodiment:
    def __init__(self, knowledge: Knowledge, delegates: Delegates) -> None:
        self.delegates = delegates
        self.knowledge, self.geography = knowledge, Geography(knowledge.plan)
        self.carried = Bodily(Recent.at_birth(knowledge.body), Intention.at_birth(self.geography))
        #: Goals are readings of joints, so a body without any has none.
        self._has_goals = len(knowledge.plan.joint_limb) > 0

    def feel(
        self,
        readings: Readings,
        batch: dict[str, Tensor],
        tick: int,
        settled: bool,
        switches: SelfSettings,
        lesions: LesionSettings,
    ) -> Felt:
        model, schema, before = self.knowledge.body, self.knowledge.schema, self.carried.recent
        wiring = Wiring.of(switches, lesions)
        reports = self.delegates.report(readings, tick, settled)
        reported = {"specialist_state": torch.tensor(reports[None]).float()}
        recent, understood = take_in(
            model, before, batch | reported, tick, settled, wiring, self.knowledge.twin
        )
        context = model.outlook.context(understood.final[:, 0])
        extent = schema.extent(self.knowledge.labels.is_self, lesions.body_schema)
        well = wellness(readings, extent if switches.wellness_coherence == "extent" else 1.0)
        usual = accustomed(self.carried.usual_wellness, well)
        self.carried = replace(self.carried, recent=recent, usual_wellness=usual)
        token, sites = recent.tokens[-1], model.self_state.sites
        wear = model.self_state.learned_present(understood.self_state[0, 0])
        view: View = {
            "tokens": token,
            "body_context": context[0],
            "specialist_state": reports,
            "event_ticks": recent.events.ticks,
            "self_state": recent.retained,
            "learned_present": 1 - torch.stack([wear[:sites].mean(), wear[sites:].mean()]),
            "part_membership": schema.parts * (1 - lesions.body_schema),
            "slot_membership": schema.objects,
            "extent": extent,
            "wellness": well,
            "reward": well - usual + readings.treat,
        }
        if settled:
            view["token_error"] = (token - before.expected).square().mean(1)
            view["token_change"] = (token - before.tokens[-1]).square().mean(1)
        return Felt(tick, readings, batch, understood, context, well - usual, wiring, lesions, view)

    def remember(self, felt: Felt, sight: tuple[float, float], settings: MindSettings) -> None:
        if self._has_goals:
            calm = all(self.at_ease(felt.tick - ago, settings) for ago in (0, 2 * _RETURN_TICKS))
            babbling = calm or self.carried.intention.goal.kind == Kind.NONE
            intention = self.carried.intention.noting(
                self.geography, felt.readings, sight, felt.ease, felt.tick, babbling
            )
            self.carried = replace(self.carried, intention=intention)

    def intend(self, felt: Felt, settings: MindSettings, chance: Chance) -> Pursuit | None:
        if not self._has_goals or self.at_ease(felt.tick, settings):
            return None
        intention = self.carried.intention.renewed(
            self.geography, self.knowledge.body.outlook, felt.readings,
            settings.goals == "wellness", felt.lesions.intention, chance, felt.tick,
        )  # fmt: skip
        self.carried = replace(self.carried, intention=intention)
        if intention.goal.kind == Kind.NONE:
            return None
        batch, understood = felt.batch, felt.understood
        now = Stance(
            felt.context, batch["proprioception"][..., 0], batch["parts"],
            batch["target"], batch["pose"],
        )  # fmt: skip
        search = Search(self.knowledge.body, self.geography, intention.goal, now)

        def consult(own: Array, babbling: Array) -> Array:
            return self.delegates.blend(
                own, babbling, search.errand, batch, felt.lesions, chance, felt.tick
            )

        state = understood.self_state[:, 0]
        return Pursuit(search, state, condition_of(batch), felt.wiring.grounded, consult)

    def at_ease(self, tick: int, settings: MindSettings) -> bool:
        """Whether to babble, with no goal. The self is told from the world in such spells only."""
        return (tick + _RETURN_TICKS) % (BABBLE_EVERY * settings.lesson_ticks) < (
            _RETURN_TICKS + settings.lesson_ticks
        )

    def goal_view(self, pursuit: Pursuit | None) -> View:
        if not pursuit:
            return {"goal": Kind.NONE}
        goal = pursuit.search.goal
        places = np.where(goal.limbs[1:, None], goal.ends, math.nan)
        return {"goal": goal.kind, "goal_tick": goal.remembered_tick, "goal_place": places}

    def expect(self, felt: Felt, motor: Array) -> None:
        model, recent = self.knowledge.body, self.carried.recent
        recent = expecting(model, recent, felt.understood, torch.from_numpy(motor))
        self.carried = replace(self.carried, recent=recent)
