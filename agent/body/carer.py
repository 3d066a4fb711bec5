"""The seam of stimuli: whoever sees the truth, and moves toys or the infant, tick by tick."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from uema.agent.body.handling import Action
from uema.agent.body.infant_frame import InfantFrame
from uema.agent.body.truth import Truth
from uema.agent.common.readings import Arrays
from uema.agent.common.setting import Settings
from uema.agent.common.vocabulary import TICK_SECONDS

if TYPE_CHECKING:
    from uema.agent.body.world import World

#: Metres from the origin within which things can be put, and the longest move in ticks.
FARTHEST_PLACE, LONGEST_MOVE = 20.0, 72_000


class Care:
    """What a carer sees on one tick, before the body moves, and what it can do.

    Positions are metres in the room. Actions take effect after every carer has had its turn.
    """

    def __init__(self, world: "World", name: str, memory: Arrays, asleep: bool) -> None:
        #: The body in its scene. It is only to be read.
        self.world = world
        #: Arrays that the carer keeps from tick to tick. They are stored with the life.
        self.memory = memory
        self.tick, self.asleep, self._name = world.tick, asleep, name
        self.actions: list[Action] = []
        self.logged: list[dict[str, Any]] = []

    @property
    def seconds(self) -> float:
        return self.tick * TICK_SECONDS

    @property
    def toys(self) -> list[str]:
        """Their names, in the order of `truth`."""
        return self.world.survey.toys

    @cached_property
    def truth(self) -> Truth:
        """Without a mask."""
        return self.world.truth(eyes_open=not self.asleep)

    @cached_property
    def frame(self) -> InfantFrame:
        """Its `in_room` turns a toy's `position` into a place beside the infant as it now lies."""
        scene = self.world.scene
        if scene.lies_free and not scene.from_file:
            return InfantFrame.now(self.world.data, scene.age_months)
        return InfantFrame.at_birth(scene.age_months)

    def random(self, purpose: str = "") -> np.random.Generator:
        """The same for the same seed, carer, purpose and tick."""
        return self.world.streams.stream(f"carer {self._name} {purpose}", self.tick)

    def move(
        self, toy: str, position: ArrayLike, turn: ArrayLike | None = None, ticks: int = 0
    ) -> None:
        """Give a toy a new place: at once, or smoothly over `ticks`. `turn` is degrees about x, y
        and then z, from the toy's own orientation. A toy that was put away comes back."""
        if not 0 <= ticks <= LONGEST_MOVE or ticks != int(ticks):
            raise ValueError(f"ticks must be a whole number up to {LONGEST_MOVE}, not {ticks}")
        self._do(
            "move",
            toy=toy,
            position=_numbers("position", position, 3, FARTHEST_PLACE),
            turn=None if turn is None else _numbers("turn", turn, 3, 1e6),
            ticks=int(ticks),
        )

    def put_away(self, toy: str) -> None:
        """It vanishes at once, and its place in the truth is NaN until it is moved."""
        self._do("put_away", toy=toy)

    def lay_on_back(self, position: ArrayLike | None = None, heading: float | None = None) -> None:
        """Lift the infant and lay it down as at birth, in 2.5 s, with its root at that x and y and
        its feet `heading` degrees from the x axis. Each stays as it is unless given."""
        degrees = np.degrees(self.frame.heading) if heading is None else heading
        self._do(
            "lay_on_back",
            position=None
            if position is None
            else _numbers("position", position, 2, FARTHEST_PLACE),
            heading=_numbers("heading", [degrees], 1, 1e6)[0],
        )

    def log(self, **details: Any) -> None:
        """Add a `carer` event to history."""
        self.logged.append({"carer": self._name} | details)

    def _do(self, kind: str, **arguments: Any) -> None:
        action = {"do": kind, **arguments}
        self.world.handling.check(action)
        self.actions.append(action)


class Carer:
    """All that it knows from earlier ticks must be in `care.memory`, and all its chance must come
    from `care.random`. Then a life with it can be stored, branched and lived again exactly."""

    #: The class of its settings, which are `components.NAME.KEY`.
    Settings: ClassVar[type[BaseModel]] = Settings

    def __init__(self, name: str, settings: Any) -> None:
        self.name, self.settings = name, settings

    def arrange(self, care: Care) -> None:
        """Called at birth and when the scene changes, before the infant senses it."""

    def act(self, care: Care) -> None:
        """Called on every tick."""


def _numbers(what: str, given: ArrayLike, count: int, limit: float) -> list[float]:
    numbers = np.asarray(given, float)
    if numbers.shape != (count,) or not (np.abs(numbers) <= limit).all():
        raise ValueError(f"{what} must be {count} numbers within {limit:g}, not {given!r:.80}")
    return [float(number) for number in numbers]
