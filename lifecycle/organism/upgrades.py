"""Brings an organism's stored state from an earlier format up to the present one.

A format says which component owns which array. Each component upgrades its own, by its `version`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Arrays
from uema.lifecycle.organism.format_3 import by_component

_KNOWLEDGE = "schooling/learned/knowledge/"
#: More than rollouts within the range of the slots could ever add up to.
_SWAMPED = 1e6


@dataclass(frozen=True)
class Upgrade:
    """From one format to the next: the state that it makes, given the life's config, and the parts
    that are new."""

    apply: Callable[[Arrays, Config], Arrays]
    new_parts: tuple[str, ...]


def _bounded_rollouts(state: Arrays, _config: Config) -> Arrays:
    """T's bounds begin as the range of the patterns in memory, and widen as T trains.

    Where a rollout once diverged, it swamped the sums from which memory's trust is learned.
    """
    patterns = state[f"{_KNOWLEDGE}memory.patterns"].astype(np.float32)
    bounds = np.stack([patterns.min((0, 1), initial=0), patterns.max((0, 1), initial=0)])
    sums = [f"{_KNOWLEDGE}completion.{name}" for name in ("boldness", "agreement")]
    is_sound = state[sums[0]] < _SWAMPED
    mended = {name: state[name] * is_sound for name in sums}
    return state | mended | {f"{_KNOWLEDGE}dynamics.bounds": bounds}


#: The first takes format 1, which is that of release 0.1.0, to format 2.
_UPGRADES = (
    Upgrade(_bounded_rollouts, ("dynamics.bounds",)),
    Upgrade(by_component, ("pacing", "optimiser.lead", "optimiser.axes")),
)
FORMAT = len(_UPGRADES) + 1


def upgraded(state: Arrays, config: Config) -> Arrays:
    stored = int(state.get("organism/format", 1))
    if stored > FORMAT:
        raise ValueError(f"it has format {stored}, and this version reads up to {FORMAT}")
    for upgrade in _UPGRADES[stored - 1 :]:
        state = upgrade.apply(state, config)
    return {"organism/upgraded_from": np.array(stored)} | state


def summary(stored: int) -> dict[str, Any]:
    """The details of history's `upgrade` event."""
    new_parts = [part for upgrade in _UPGRADES[stored - 1 :] for part in upgrade.new_parts]
    return {"from_format": stored, "to_format": FORMAT, "new_parts": new_parts}
