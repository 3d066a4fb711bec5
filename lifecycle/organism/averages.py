"""The metrics that are means of the recording over a lesson."""

import numpy as np

from uema.agent.common.vocabulary import Mode
from uema.agent.settings import REPORTED
from uema.lifecycle.contract import Past
from uema.specialists.controller import SpecialistController

_AVERAGED = (
    *("wellness", "reward", "extent", "activity"),
    *("gate", "surprise", "valence", "coherence", "lambda"),
)


def averages(
    past: Past, start: int, stop: int, controller: SpecialistController
) -> dict[str, float]:
    """What has not started on any of these ticks is left out."""
    rows = past.read((*_AVERAGED, "mode"), start, stop)
    started = {name: column[np.isfinite(column)] for name, column in rows.items()}
    modes = started.pop("mode")
    started |= {f"mode.{mode.name.lower()}": modes == mode for mode in Mode if mode != Mode.CALM}
    reports = past.read(("settled", "specialist_share", "specialist_state"), start, stop)
    for id, specialist in controller.roster.items() if controller.enabled else ():
        awake, seat = reports["settled"], specialist.status.seat
        unease = reports["specialist_state"][awake, seat, REPORTED.index("unease")]
        started[f"specialist.{id}.share"] = reports["specialist_share"][awake, seat]
        started[f"specialist.{id}.wellness"] = 1 - unease
    return {
        name: float(values.mean(dtype=float)) for name, values in started.items() if len(values)
    }
