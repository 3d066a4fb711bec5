"""The batches that components learn from, and how windows are cut out of sequences."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.readings import Arrays

#: Ticks of a window that only lead up to a prediction, and ticks that T is trained to roll on for.
LEAD_IN, TRAINED_TICKS = 3, 5
#: Valence is the mean reward of this many coming ticks.
REWARD_TICKS = 6
#: Moments in a step of valence, for each window in a step of T.
_MOMENTS_A_WINDOW = 8


@dataclass(frozen=True)
class ReplaySpec:
    """Asks each lesson for `count` sequences of `ticks` ticks of these recorded columns.

    Awake they are recent, and asleep of any age. Those that cross a sleep or a fault are left out.
    """

    columns: tuple[str, ...]
    ticks: int = 1
    count: int = 64


@dataclass(frozen=True)
class SlotWindows:
    """Windows of experience for T: LEAD_IN ticks, the start, and the ticks to be predicted."""

    #: (window, tick, slot, feature), (window, tick, efference feature) and (window, slot).
    slots: Tensor
    efference: Tensor
    is_self: Tensor


@dataclass(frozen=True)
class RewardMoments:
    """Moments for valence: (moment, slot, feature) slots, the efference copy that led to them, and
    the (moment, REWARD_TICKS + 1) rewards from then on."""

    slots: Tensor
    efference: Tensor
    rewards: Tensor


@dataclass(frozen=True)
class BodySequences:
    """(sequence, tick, ...) in their stored types. The first tick only gives a window its state."""

    senses: dict[str, Tensor]
    #: The light columns, which go on for a second past `senses`.
    trajectory: dict[str, Tensor]
    #: (sequence, span, ...) readings of the events that are held at the first window, and whether
    #: each (sequence, place) could be read.
    events: dict[str, Tensor]
    has_event: Tensor


class SlotBatches:
    """The batches of each gradient step of T and of valence, drawn once from slot sequences."""

    def __init__(
        self, sequences: dict[str, Tensor], updates: int, batch: int, random: np.random.Generator
    ) -> None:
        """`sequences` are (sequence, tick, ...), and hold at least one whole window."""
        self.sequences, settled = sequences, sequences["settled"]
        starts = window_starts(settled, LEAD_IN + 1 + TRAINED_TICKS)
        moments, few = window_starts(settled, REWARD_TICKS + 2), _MOMENTS_A_WINDOW * batch
        self._windows, self._moments = [], []
        for _ in range(updates):
            self._windows.append(starts[random.integers(len(starts), size=batch)])
            self._moments.append(moments[random.integers(len(moments), size=few)])
        self._spare = moments[random.integers(len(moments), size=few)]

    def windows(self, device: str, slots: Tensor) -> Iterator[SlotWindows]:
        """Of the chosen (slot,) slots."""
        own, ticks = self.sequences, LEAD_IN + 1 + TRAINED_TICKS
        values, labels = (own[name][:, :, slots].to(device) for name in ("slots", "is_self"))
        efference = own["efference"].to(device)
        for starts in torch.stack(self._windows).to(device):
            yield SlotWindows(
                cut(values, starts, ticks),
                cut(efference, starts, ticks),
                cut(labels, starts, 1)[:, 0],
            )

    def moments(self, device: str) -> Iterator[RewardMoments]:
        return self._cut_moments(self._moments, device)

    def spare_moments(self) -> RewardMoments:
        """One more batch, on the CPU."""
        return next(self._cut_moments([self._spare], "cpu"))

    def _cut_moments(self, batches: list[Tensor], device: str) -> Iterator[RewardMoments]:
        slots, efference, reward = (
            self.sequences[name].to(device) for name in ("slots", "efference", "reward")
        )
        for starts in torch.stack(batches).to(device):
            yield RewardMoments(
                cut(slots, starts, 1, ahead=1)[:, 0],
                cut(efference, starts, 1)[:, 0],
                cut(reward, starts, REWARD_TICKS + 1, ahead=1),
            )


def as_tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(a).to(torch.float32, copy=True) for name, a in arrays.items()}


def window_starts(settled: Tensor, ticks: int) -> Tensor:
    """(window, 2) sequence and first tick of each window that crosses no sleep, waking or fault."""
    if settled.shape[1] < ticks:
        return torch.zeros(0, 2, dtype=torch.long)
    return torch.nonzero(settled.bool().unfold(1, ticks, 1).all(-1))


def cut(column: Tensor, starts: Tensor, ticks: int, ahead: int = 0, stride: int = 1) -> Tensor:
    """(window, tick, ...) out of (sequence, tick, ...), each from `ahead` ticks after its start."""
    steps = torch.arange(ahead, ahead + ticks, stride, device=starts.device)
    rows = starts[:, :1] * column.shape[1] + starts[:, 1:] + steps
    return torch.unflatten(column.flatten(0, 1).index_select(0, rows.flatten()), 0, rows.shape)


def floats(columns: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: column.float() for name, column in columns.items()}
