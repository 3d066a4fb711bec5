"""UEMA's half of the acting mind: it feels the body, remembers outcomes, and keeps a goal."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from uema.agent.body_model.acting import Recent, expecting, take_in
from uema.agent.body_model.horizon_head import PlanningState
from uema.agent.body_model.model import BodyModelOutput, Wiring
from uema.agent.body_model.self_state import condition_of
from uema.agent.body_model.wellness import accustomed, wellness
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Readings
from uema.agent.common.vocabulary import Kind
from uema.agent.goals.delegation import Delegates
from uema.agent.goals.intention import Intention, Pursuit
from uema.agent.goals.search import Search
from uema.agent.goals.skin_geometry import SkinGeometry
from uema.agent.knowledge import Knowledge
from uema.agent.settings import LesionSettings, MindSettings, SelfSettings

#: One lesson's ticks in this many are babbled, and enough before them to get back to rest.
BABBLE_EVERY, _RETURN_TICKS = 8, 12

View = dict[str, Array | Tensor | float]


@dataclass(frozen=True)
class BodyState:
    """All that one tick hands to the next."""

    recent: Recent
    intention: Intention
    usual_wellness: float = 0.0


@dataclass(frozen=True)
class BodyStep:
    """One tick of the body, as sensed and as understood."""

    tick: int
    readings: Readings
    batch: dict[str, Tensor]
    output: BodyModelOutput
    context: Tensor
    #: Wellness, less what the body is used to.
    ease: float
    wiring: Wiring
    lesions: LesionSettings
    view: View


class Embodiment:
    def __init__(self, knowledge: Knowledge, delegates: Delegates) -> None:
        self.delegates = delegates
        self.knowledge, self.geometry = knowledge, SkinGeometry(knowledge.plan)
        self.carried = BodyState(Recent.at_birth(knowledge.body), Intention.at_birth(self.geometry))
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
    ) -> BodyStep:
        model, schema, before = self.knowledge.body, self.knowledge.schema, self.carried.recent
        wiring = Wiring.of(switches, lesions)
        reports = self.delegates.report(readings, tick, settled)
        reported = {"specialist_state": torch.tensor(reports[None]).float()}
        recent, output = take_in(
            model, before, batch | reported, tick, settled, wiring, self.knowledge.twin
        )
        context = model.horizon_head.context(output.final[:, 0])
        extent = schema.extent(self.knowledge.labels.is_self, lesions.body_schema)
        well = wellness(readings, extent if switches.wellness_coherence == "extent" else 1.0)
        usual = accustomed(self.carried.usual_wellness, well)
        self.carried = replace(self.carried, recent=recent, usual_wellness=usual)
        token, sites = recent.tokens[-1], model.self_state.sites
        wear = model.self_state.learned_present(output.self_state[0, 0])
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
        return BodyStep(tick, readings, batch, output, context, well - usual, wiring, lesions, view)

    def remember(self, felt: BodyStep, sight: tuple[float, float], settings: MindSettings) -> None:
        if self._has_goals:
            calm = all(self.at_ease(felt.tick - ago, settings) for ago in (0, 2 * _RETURN_TICKS))
            babbling = calm or self.carried.intention.goal.kind == Kind.NONE
            intention = self.carried.intention.noting(
                self.geometry, felt.readings, sight, felt.ease, felt.tick, babbling
            )
            self.carried = replace(self.carried, intention=intention)

    def intend(
        self, felt: BodyStep, settings: MindSettings, streams: RandomStreams
    ) -> Pursuit | None:
        if not self._has_goals or self.at_ease(felt.tick, settings):
            return None
        intention = self.carried.intention.renewed(
            self.geometry, self.knowledge.body.horizon_head, felt.readings,
            settings.goals == "wellness", felt.lesions.intention, streams, felt.tick,
        )  # fmt: skip
        self.carried = replace(self.carried, intention=intention)
        if intention.goal.kind == Kind.NONE:
            return None
        batch, output = felt.batch, felt.output
        now = PlanningState(
            felt.context, batch["proprioception"][..., 0], batch["parts"],
            batch["target"], batch["pose"],
        )  # fmt: skip
        search = Search(self.knowledge.body, self.geometry, intention.goal, now)

        def consult(own: Array, babbling: Array) -> Array:
            return self.delegates.blend(
                own, babbling, search.subgoal, batch, felt.lesions, streams, felt.tick
            )

        state = output.self_state[:, 0]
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

    def expect(self, felt: BodyStep, motor: Array) -> None:
        model, recent = self.knowledge.body, self.carried.recent
        recent = expecting(model, recent, felt.output, torch.from_numpy(motor))
        self.carried = replace(self.carried, recent=recent)
