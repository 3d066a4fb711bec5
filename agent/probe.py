"""The seam of measurement: an observer that sees the mind and Truth, and changes neither."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from uema.agent.body.world import World
from uema.agent.common.component import Component
from uema.agent.common.readings import Array
from uema.agent.components import Components


@dataclass(frozen=True)
class Observation:
    """One tick, after the mind has chosen and before the body moves. It is only to be read."""

    #: Every column of the recording, Truth included, as it will be stored.
    row: Mapping[str, Array]
    #: The body in its scene. Its `model` and `data` are MuJoCo's.
    world: World
    components: Components
    #: Adds an event to history, with these details.
    log: Callable[[dict[str, Any]], None]


class Probe(Component):
    """Records columns of its own. No learner can read them.

    It takes no part in lessons, and has one copy, so `observe` may change its buffers, and they are
    stored. The mean of each column without axes is a metric of every lesson.
    """

    @property
    def event_kind(self) -> str:
        return f"probe.{self.name}"

    def watch(self, world: World) -> None:
        """Called before the first tick that it sees, and whenever the scene or body changes."""

    def observe(self, seen: Observation) -> Mapping[str, Any]:
        """The values of its columns on this tick. A float that is left out is NaN."""
        return {}
