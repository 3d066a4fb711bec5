"""A part of the mind that owns its settings, its state, its columns and its learning step."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel
from torch import Tensor, nn

from uema.agent.common.batches import ReplaySpec
from uema.agent.common.columns import Axis, Columns
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.optimiser import Batch, Optimiser
from uema.agent.common.pacing import Pacing
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.common.saved_state import load_weights, under, weights_of, within
from uema.agent.common.setting import Settings
from uema.agent.common.settings import OptimiserSettings
from uema.agent.common.slot_layout import SlotLayout
from uema.agent.common.stages import Stage
from uema.agent.settings import AgentSettings


@dataclass(frozen=True)
class Context:
    """What a component is built from."""

    #: The name that it is registered under, and the settings when it is built.
    name: str
    settings: AgentSettings
    plan: BodyPlan
    layout: SlotLayout
    #: (efference feature,): which features of the efference copy are of motors that move the view.
    is_gaze: Tensor

    @property
    def efference_width(self) -> int:
        return len(self.is_gaze)


class Component(nn.Module):
    """A life holds two copies of each. One acts, and is never changed by acting. The other learns,
    perhaps in another process, and its state replaces the first's after each lesson.

    So all that is learned belongs in parameters and buffers, and all that passes from tick to tick
    in a carry. Nothing else is stored. A lesson calls `evaluate` and `calibrate` of each component,
    and then `update` of each, without gradients and with torch's random numbers seeded.
    """

    #: Of its stored state. Raise it when that changes, and write `upgrade`.
    version: ClassVar[int] = 1
    #: The class of its settings, which are `components.NAME.KEY`.
    Settings: ClassVar[type[BaseModel]] = Settings
    #: It takes part in lessons from this stage on.
    starts_at: Stage = Stage.SLOTS
    #: What each lesson is to replay for it.
    replay: ReplaySpec | None = None
    #: Ends of the names of stored arrays that may hold NaN or infinity. In any other, such a
    #: number fails the lesson.
    unfilled: ClassVar[tuple[str, ...]] = ()
    #: Its errors on fresh ticks, as patterns of the names of metrics. `fit` makes fewer updates
    #: while they are level. With none, it always makes all.
    paced_by: tuple[str, ...] = ("error",)
    #: Beginnings of the names of layers that step along the uncorrelated axes of their inputs.
    #: That takes longer, and learns more from inputs that are much alike.
    decorrelated: tuple[str, ...] = ()
    #: Whether its steps may run as exported graphs. If None they may, unless a plug-in has its own
    #: `prepare` or `restore`, which might derive Python values that a graph would freeze.
    exportable: ClassVar[bool | None] = None
    settings: Any

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.name, self.plan, self.layout = context.name, context.plan, context.layout
        self.settings = context.settings.components.of(self.name, self.Settings)
        self._optimiser: Optimiser | None = None
        self.pacing = Pacing()
        #: Gradient steps in the present lesson.
        self.updates_made = 0

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Component):
            # It uses the other, and does not own it: each saves and trains its own weights.
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    def configure(self, settings: AgentSettings) -> None:
        """Take up changed settings."""
        before, self.settings = self.settings, settings.components.of(self.name, self.Settings)
        if self.settings != before:
            self.prepare()

    def prepare(self) -> None:
        """Derive whatever is cached from the state and the settings. Called when either changes."""

    def columns(self) -> Columns:
        """What it records on each tick."""
        return {}

    def axes(self) -> dict[str, Axis]:
        """The axes of its columns that are its own."""
        return {}

    def evaluate(self, lesson: Lesson) -> Metrics:
        """Score itself on `lesson.fresh`, and change nothing. A metric's name that has no dot is
        put under the component's name."""
        return {}

    def calibrate(self, lesson: Lesson) -> Metrics:
        """Score itself likewise, and tune what only ticks that it never trained on can tell."""
        return {}

    def update(self, lesson: Lesson) -> Metrics:
        """Learn."""
        return {}

    def forget(self, slots: list[int], lesson: Lesson) -> None:
        """These slots have come to stand for something else."""

    @property
    def optimiser(self) -> Optimiser:
        """AdamW on its parameters, made when first needed. Its moments are stored with them."""
        self._optimiser = self._optimiser or Optimiser([self], self.decorrelated)
        return self._optimiser

    def optimiser_settings(self, lesson: Lesson) -> OptimiserSettings:
        return lesson.settings.components.optimiser

    def fit(
        self,
        loss: Callable[[Batch], Tensor],
        batches: Iterable[Batch],
        lesson: Lesson,
        pace: float = 1.0,
    ) -> tuple[float, float]:
        """One gradient step on each batch that its pacing leaves, at `pace` times the lesson's
        learning rate. Returns the sum of the losses and their number, which is a metric."""
        self.optimiser.settings = self.optimiser_settings(lesson)
        kept = self.pacing.thinned(batches, lesson.settings.components.pacing)
        total, made = self.optimiser.descend(loss, kept, pace * lesson.learning_rate)
        self.updates_made += int(made)
        return total, made

    def state(self) -> Arrays:
        """Copies of all that it has learned."""
        moments = self._optimiser.state() if self._optimiser else {}
        return weights_of(self, "weights/") | under("adam", moments)

    def restore(self, state: Arrays) -> None:
        """Take up a state of the present version. The copy that acts is given no `adam/`."""
        load_weights(self, state, "weights/")
        self._optimiser = None
        if moments := within("adam", state):
            self.optimiser.restore(moments)
        self.prepare()

    def upgrade(self, state: Arrays, version: int) -> Arrays:
        """A state that an earlier version stored, as the present one would."""
        raise ValueError(f"it has no upgrade from version {version} to {self.version}")


def save_components(components: Iterable[Component]) -> Arrays:
    """Each one's state, version and pacing, under its name."""
    saved: Arrays = {}
    for each in components:
        own = each.state() | under("pacing", each.pacing.state())
        saved |= under(each.name, {"version": np.array(each.version), **own})
    return saved


def for_acting(saved: Arrays) -> Arrays:
    """Without what only the copy that learns needs."""
    kinds = ("adam/", "pacing/")
    return {name: a for name, a in saved.items() if not name.partition("/")[2].startswith(kinds)}


def load_components(components: Iterable[Component], saved: Arrays, learns: bool = True) -> None:
    """The inverse of `save_components`, with upgrades. One that has no saved state is left as it
    is."""
    saved = saved if learns else for_acting(saved)
    for each in components:
        if not (state := within(each.name, saved)):
            continue
        version = int(state.pop("version"))
        each.pacing.restore(within("pacing", state))
        state = {name: array for name, array in state.items() if not name.startswith("pacing/")}
        try:
            if version > each.version:
                raise ValueError(f"it is version {each.version}, and version {version} was stored")
            each.restore(state if version == each.version else each.upgrade(state, version))
        except (KeyError, ValueError, TypeError) as error:
            raise ValueError(f"the component {each.name!r} has changed: {error}") from error
