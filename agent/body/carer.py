"""The seam of stimuli: whoever sees the truth, and moves toys or the infant, tick by tick."""

import json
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

    def __init__(self, world: "World", name: str, memory: Arrays | None, asleep: bool) -> None:
        #: The body in its scene. It is only to be read.
        self.world = world
        self._memory, self.has_used_memory = memory, False
        self.tick, self.asleep, self._name = world.tick, asleep, name
        self.actions: list[Action] = []
        self.logged: list[dict[str, Any]] = []

    @cached_property
    def memory(self) -> dict[str, Any]:
        """Numbers and arrays that the carer keeps from tick to tick, and that are stored with the
        life. Each comes back as an array."""
        if self._memory is None:
            raise ValueError("a callback has no care.memory; keep its state in Python")
        self.has_used_memory = True
        return {key: array.copy() for key, array in self._memory.items()}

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
        if scene.lies_free:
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
            raise ValueError(f"ticks must be a whole number from 0 to {LONGEST_MOVE}, not {ticks}")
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
        """Lift the infant and lay it down as at birth, in 3.5 s, with its root at that x and y and
        its feet `heading` degrees from the x axis. Each stays as it is unless given.

        A body from a file is put into its pose of birth at once, and each is as at birth.
        """
        degrees = np.degrees(self.frame.heading) if heading is None else heading
        self._do(
            "lay_on_back",
            position=None
            if position is None
            else _numbers("position", position, 2, FARTHEST_PLACE),
            heading=_numbers("heading", [degrees], 1, 1e6)[0],
        )

    def log(self, **details: Any) -> None:
        """Add a `carer` event to history, with details that JSON can hold."""
        for key in sorted(details.keys() & {"carer", "kind", "life", "tick"}):
            raise ValueError(f"every event has its own {key!r}; log yours under another name")
        self.logged.append({"carer": self._name} | json.loads(json.dumps(details, default=_listed)))

    def _do(self, kind: str, **arguments: Any) -> None:
        action = {"do": kind, **arguments}
        self.world.handling.check(action)
        self.actions.append(action)


class Carer:
    """All that it knows from earlier ticks must be in `care.memory`, and all its chance must come
    from `care.random`. Then a life with it can be stored, branched and lived again exactly."""

    #: The class of its settings, which are `components.NAME.KEY`.
    Settings: ClassVar[type[BaseModel]] = Settings
    #: Raise it when the memory comes to hold something else, and write `upgrade`.
    version = 1

    def __init__(self, name: str, settings: Any) -> None:
        self.name, self.settings = name, settings

    def arrange(self, care: Care) -> None:
        """Called before its first tick and when the scene changes. The infant senses the result."""

    def act(self, care: Care) -> None:
        """Called on every tick."""

    def upgrade(self, memory: Arrays, version: int) -> dict[str, Any]:
        """A memory that an earlier version stored, as the present one would."""
        raise ValueError(f"it has no upgrade from version {version} to {self.version}")


def _listed(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise ValueError(f"an event's details must be JSON, which cannot hold {value!r:.60}")
    return value.tolist()


def _numbers(what: str, given: ArrayLike, count: int, limit: float) -> list[float]:
    numbers = np.asarray(given, float)
    if numbers.shape != (count,) or not (np.abs(numbers) <= limit).all():
        raise ValueError(f"{what} must be {count} numbers within {limit:g}, not {given!r:.80}")
    return [float(number) for number in numbers]
