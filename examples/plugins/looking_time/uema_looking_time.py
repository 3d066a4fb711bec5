"""Looking time, the usual measure in studies of infants, beside the mind's own surprise."""

import numpy as np
import torch
from torch import Tensor

from uema.agent.interfaces import (
    FIRST_TOY,
    TICK_SECONDS,
    Array,
    Column,
    Columns,
    Context,
    Observation,
    Probe,
    Settings,
    setting,
)

NO_TOY = -1


class LookingSettings(Settings):
    degrees: float = setting(15.0, "A toy this near the line of sight is looked at.", gt=0, le=180)
    shortest: float = setting(1.0, "Seconds that a look must last to go into history.", ge=0)


class LookingTime(Probe):
    """A look lasts while one toy is in view, within `degrees` of the gaze, and the nearest to it.

    When a long look ends, an event gives the toy, the seconds, and the toy's greatest surprise.
    """

    Settings = LookingSettings
    settings: LookingSettings
    #: The look under way: the toy's index, the ticks so far, and the greatest surprise.
    toy: Tensor
    ticks: Tensor
    peak: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        if not self.plan.eyes:
            raise ValueError(f"the probe {self.name!r} needs a body with eyes")
        self.register_buffer("toy", torch.tensor(NO_TOY))
        self.register_buffer("ticks", torch.tensor(0))
        self.register_buffer("peak", torch.tensor(0.0))

    def columns(self) -> Columns:
        return {
            "gaze_angle": Column("From the line of sight to each toy", ("toy",), unit="degree"),
            "toy_surprise": Column("The greatest surprise of the slots on each toy", ("toy",)),
            "look_seconds": Column("How long the present look has lasted; 0 if none", unit="s"),
        }

    def observe(self, seen: Observation) -> dict[str, Array | float]:
        row, names = seen.row, seen.world.survey.toys
        things = FIRST_TOY + np.arange(len(names))
        eye, sight = row["truth_gaze"]
        toward = row["truth_toys"][: len(names)] - eye
        across = np.linalg.norm(np.cross(toward, sight), axis=1)
        angle = np.degrees(np.arctan2(across, toward @ sight))
        by_slot = np.where(row["truth_slot_thing"] == things[:, None], row["slot_surprise"], np.nan)
        surprise = np.fmax.reduce(by_slot, axis=1)

        near = np.flatnonzero(np.isin(things, row["truth_mask"]) & (angle <= self.settings.degrees))
        toy = int(near[angle[near].argmin()]) if len(near) else NO_TOY
        if toy != (last := int(self.toy)):
            seconds = round(int(self.ticks) * TICK_SECONDS, 2)
            if NO_TOY < last < len(names) and seconds >= self.settings.shortest:
                peak = round(float(self.peak), 3)
                seen.log({"toy": names[last], "seconds": seconds, "surprise": peak})
            self.toy.fill_(toy)
            self.ticks.zero_()
            self.peak.zero_()
        if toy != NO_TOY:
            self.ticks += 1
            self.peak.clamp_(min=float(np.nan_to_num(surprise[toy])))
        lasted = int(self.ticks) * TICK_SECONDS
        return {"gaze_angle": angle, "toy_surprise": surprise, "look_seconds": lasted}
