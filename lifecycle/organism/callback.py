"""What a callback asks for, as columns of the recording, from which it can be done again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from uema.agent.body.carer import Care
from uema.agent.body.handling import Action
from uema.agent.body.survey import BODY, FIRST_TOY
from uema.agent.body.world import World
from uema.agent.common.readings import Array
from uema.lifecycle.contract import CALLBACK_COLUMNS, Arrays, Column

#: In one tick.
MOST_ACTIONS = 32
_THING, _MOVE = CALLBACK_COLUMNS
_NUMBERS = ("x", "y", "z", "turn_x", "turn_y", "turn_z", "ticks")
COLUMNS = {
    _THING: Column(
        (MOST_ACTIONS,),
        "int16",
        ("callback_action",),
        "truth",
        "What each action of the callback moves, coded as `truth_mask`; 0 is no action",
        checked=False,
    ),
    _MOVE: Column(
        (MOST_ACTIONS, len(_NUMBERS)),
        "float64",
        ("callback_action", "callback_number"),
        "truth",
        "Its arguments in metres, degrees and ticks; NaN if not given, and all NaN to put away",
        labels={"callback_number": _NUMBERS},
        checked=False,
    ),
}
#: What one is tempted to change in a model. A whole model takes too long to compare on each tick.
_WATCHED = ("geom_rgba", "geom_size", "geom_pos", "geom_friction", "body_pos", "body_mass")


class RecordedCallback:
    """Calls a callback, and holds what it last asked for as a `row` of the `COLUMNS`."""

    def __init__(self, callback: Callable[[Care], object]) -> None:
        self._callback = callback
        self.row: Arrays = {}

    def __call__(self, care: Care) -> None:
        with _left_unchanged(care.world):
            self._callback(care)
        if (count := len(care.actions)) > MOST_ACTIONS:
            raise ValueError(f"a callback takes at most {MOST_ACTIONS} actions a tick, not {count}")
        things, moves = np.zeros(MOST_ACTIONS, np.int16), np.full(COLUMNS[_MOVE].shape, np.nan)
        for n, action in enumerate(care.actions):
            things[n] = FIRST_TOY + care.toys.index(action["toy"]) if "toy" in action else BODY
            _write(moves[n], action)
        self.row = {_THING: things, _MOVE: moves}


def repeating(rows: Arrays, first_tick: int) -> Callable[[Care], None]:
    """A callback that asks for what these rows hold."""

    def callback(care: Care) -> None:
        things, moves = (rows[name][care.tick - first_tick] for name in CALLBACK_COLUMNS)
        for thing, move in zip(things[things > 0].tolist(), moves, strict=False):
            if thing == BODY:
                care.lay_on_back(_given(move[:2]), move[5])
            elif np.isnan(move[0]):
                care.put_away(care.toys[thing - FIRST_TOY])
            else:
                care.move(care.toys[thing - FIRST_TOY], move[:3], _given(move[3:6]), int(move[6]))

    return callback


def _write(move: Array, action: Action) -> None:
    position, turn = action.get("position") or (), action.get("turn") or ()
    move[: len(position)], move[3 : 3 + len(turn)] = position, turn
    move[5], move[6] = action.get("heading", move[5]), action.get("ticks", np.nan)


def _given(numbers: Array) -> Array | None:
    return None if np.isnan(numbers[0]) else numbers


@contextmanager
def _left_unchanged(world: World) -> Iterator[None]:
    """A change behind the back of `Care` is in no record, so it is undone and refused."""
    arrays = [world.model.opt.gravity, *(getattr(world.model, name) for name in _WATCHED)]
    state, copies = world.state(), [array.copy() for array in arrays]
    try:
        yield
    finally:
        pairs = [*zip(arrays, copies, strict=True), (world.state()["physics"], state["physics"])]
        if is_changed := any(now.tobytes() != then.tobytes() for now, then in pairs):
            for array, copy in zip(arrays, copies, strict=True):
                array[:] = copy
            world.restore(state)
    if is_changed:
        raise ValueError(
            "the callback changed care.world, which could not be lived again; use care.move, "
            "care.put_away and care.lay_on_back"
        )
