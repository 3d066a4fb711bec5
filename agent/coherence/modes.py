"""The three responses to surprise, and the learned thresholds that choose among them."""

import torch
from torch import Tensor

from uema.agent.coherence import columns
from uema.agent.coherence.settings import ModeSettings
from uema.agent.common.columns import Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.stages import STARTS_AT
from uema.agent.common.vocabulary import Mode

_KEPT = 3000


class Modes(Component):
    """Surprise above `moderate` brings hesitance. Above `large` it brings curiosity, or avoidance
    if valence is under `aversive`. Surprise is heavy-tailed, so all three are quantiles."""

    Settings = ModeSettings
    starts_at = STARTS_AT["prediction"]
    unfilled = ("felt", "levels")
    settings: ModeSettings
    #: (tick, 2): recent surprise and valence; NaN until filled.
    felt: Tensor
    levels: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.register_buffer("felt", torch.full((_KEPT, 2), torch.nan))
        self.register_buffer("levels", torch.tensor([torch.inf, torch.inf, 0.0]))

    @property
    def moderate(self) -> float:
        return float(self.levels[0])

    @property
    def large(self) -> float:
        return float(self.levels[1])

    def columns(self) -> Columns:
        return columns.MODES

    def update(self, lesson: Lesson) -> Metrics:
        if lesson.pairs.any():
            self.learn(*(lesson.fresh[name][lesson.usable] for name in ("surprise", "valence")))
        return {}

    def learn(self, surprise: Tensor, valence: Tensor) -> None:
        new = torch.stack([surprise, valence], 1)
        self.felt = torch.cat([self.felt, new[new.isfinite().all(1)]])[-_KEPT:]
        if self.felt[-1].isfinite().all():
            # An error no larger than T expects is no surprise, and a pleasure is not aversive.
            surprises = self.felt[:, 0].nanquantile(
                torch.tensor([self.settings.moderate, self.settings.large])
            )
            self.levels[:2] = surprises.maximum(torch.tensor([1.2, 1.5]))
            self.levels[2] = self.felt[:, 1].nanquantile(self.settings.aversive).clamp(max=0)

    def mode(self, surprise: float, valence: float) -> Mode:
        moderate, large, aversive = self.levels.tolist()
        if surprise > large:
            return Mode.AVOIDANCE if valence < aversive else Mode.CURIOSITY
        return Mode.HESITANCE if surprise > moderate else Mode.CALM
