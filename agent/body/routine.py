"""The built-in carer. It lays out the toys, returns them, and helps an infant that is stuck."""

import math
import zlib

import numpy as np

from uema.agent.body.carer import Care, Carer
from uema.agent.body.placing import placing
from uema.agent.body.rooms import CRIB_HALF_WIDTH, CRIB_MIDDLE
from uema.agent.common.readings import Array
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.agent.scene_settings import RoutineSettings
from uema.agent.toy_settings import Toy

#: Ticks between two looks, and that a toy is carried for.
_LOOK_TICKS = _CARRY_TICKS = 20
#: The infant lies elsewhere once its chest is this many arm scales' metres, or radians, away.
_SHIFTED, _TURNED = 0.06, 0.45
#: Metres from its place beyond which a loose toy has been dropped, and that a stuck infant moves.
_DROPPED, _HEADWAY = 0.1, 0.1
#: Metres from a wall within which the chest has no room, and the `chest_up` of lying on the back.
_CRAMPED, _ON_BACK = 0.25, 0.5


class Routine(Carer):
    """Toys are laid out in rounds. A round ends after `rearrange_seconds`, or when the infant has
    come to lie elsewhere. A toy that the infant touches waits its turn."""

    Settings = RoutineSettings
    settings: RoutineSettings

    def arrange(self, care: Care) -> None:
        care.memory.setdefault("round", np.r_[care.tick, self._lying(care)])
        care.memory.setdefault("free", np.r_[care.tick, self._lying(care)])
        self._lay_out(care, ticks=0)

    def act(self, care: Care) -> None:
        if care.tick % _LOOK_TICKS or care.world.handling.holds_infant:
            return
        if self._minds_body(care) and self._free_infant(care):
            return
        (since, *then), now = care.memory["round"], self._lying(care)
        turned = abs(math.remainder(now[2] - then[2], math.tau))
        has_moved = math.dist(now[:2], then[:2]) > _SHIFTED * care.frame.scale or turned > _TURNED
        seconds = (care.tick - since) * TICK_SECONDS
        settings = self.settings
        if seconds >= settings.rearrange_seconds or (
            has_moved and seconds >= settings.patience_seconds
        ):
            care.memory["round"] = np.r_[care.tick, now]
        self._lay_out(care, _CARRY_TICKS)

    def _minds_body(self, care: Care) -> bool:
        world = care.world
        return world.handling.can_lay and bool(self.settings.enabled or not world.scene.from_file)

    def _lying(self, care: Care) -> Array:
        return np.append(care.frame.chest[:2], care.frame.heading)

    def _free_infant(self, care: Care) -> bool:
        """It is stuck while it gets nowhere, and is off its back or against a wall."""
        (since, *then), now = care.memory["free"], self._lying(care)
        in_crib = care.world.scene.room == "crib"
        is_cramped = in_crib and np.abs(now[:2] - CRIB_MIDDLE).max() > CRIB_HALF_WIDTH - _CRAMPED
        from_file = care.world.scene.from_file
        is_turned = (
            care.world.handling.uprightness if from_file else care.truth.chest_up
        ) < _ON_BACK
        if not (is_cramped or is_turned) or math.dist(now[:2], then[:2]) > _HEADWAY:
            care.memory["free"] = np.r_[care.tick, now]
        elif (care.tick - since) * TICK_SECONDS >= self.settings.stuck_seconds:
            care.memory["free"] = np.r_[care.tick, now]
            care.lay_on_back(CRIB_MIDDLE if is_cramped else None)
            care.log(
                did="laid the body as at birth" if from_file else "laid the infant on its back"
            )
            return True
        return False

    def _lay_out(self, care: Care, ticks: int) -> None:
        rigging = care.world.rigging
        due = [
            n
            for n in range(len(rigging.rigs))
            if self._minds(care, n) and self._is_due(care, n, ticks)
        ]
        here = (n for n, rig in enumerate(rigging.rigs) if _has_arrived(care, rig.toy))
        taken = {n: rigging.home(n) for n in here if n not in due}
        for number in due:
            taken[number], turn = placing(care, number, taken)
            care.move(rigging.names[number], taken[number], turn, ticks)

    def _minds(self, care: Care, number: int) -> bool:
        rig = care.world.rigging.rigs[number]
        is_left_alone = rig.toy.motion == "held" or (rig.is_own and not self.settings.enabled)
        return not is_left_alone and (_follows(care, rig.toy) or rig.toy.needs_carer)

    def _is_due(self, care: Care, number: int, ticks: int) -> bool:
        """Whether the toy is to be given a new place now. It is then noted as placed."""
        rigging, memory, this_round = care.world.rigging, care.memory, care.memory["round"][0]
        toy, place = rigging.rigs[number].toy, rigging.pose(number)[0]
        key = f"toys/{zlib.crc32(toy.name.encode())}"
        if not _has_arrived(care, toy):
            memory.pop(key, None)
            if not rigging.is_away(number):
                care.put_away(toy.name)
            return False
        # The round that it was placed in, and the last tick on which it was not lying dropped.
        placed, kept = memory.get(key, (math.nan, care.tick))
        is_touched = ticks and care.truth.touching[care.toys.index(toy.name)]
        if is_touched or toy.motion != "loose" or math.dist(place, rigging.home(number)) < _DROPPED:
            kept = care.tick
        is_new = math.isnan(placed) or (not ticks and not rigging.shifts[number].any())
        is_stale = (_follows(care, toy) or toy.scatter) and placed != this_round
        is_dropped = (care.tick - kept) * TICK_SECONDS >= self.settings.patience_seconds
        # What another carer has put away stays there.
        is_due = is_new or (
            (is_stale or is_dropped) and not (is_touched or rigging.is_away(number))
        )
        if is_new and ticks:
            care.log(did="brought a new toy", toy=toy.name)
        elif is_due and is_dropped and _is_outside(care, place):
            care.put_away(toy.name)
        memory[key] = np.array((this_round, care.tick) if is_due else (placed, kept), float)
        return bool(is_due)


def _follows(care: Care, toy: Toy) -> bool:
    return toy.anchor == "infant" and care.world.scene.lies_free


def _has_arrived(care: Care, toy: Toy) -> bool:
    return care.seconds >= 60 * toy.arrives_minutes


def _is_outside(care: Care, place: Array) -> bool:
    """Where it could not be carried straight back from."""
    return (
        care.world.scene.room != "crib" or np.abs(place[:2] - CRIB_MIDDLE).max() > CRIB_HALF_WIDTH
    )
