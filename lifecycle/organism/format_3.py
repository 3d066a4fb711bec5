"""From format 2 to 3: every array passes to the component that owns it. No number changes."""

from itertools import pairwise

import numpy as np

from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import under, within
from uema.agent.lesions import in_force
from uema.lifecycle.config.settings import Config
from uema.lifecycle.training.scheduler import as_bytes
from uema.specialists.settings import LessonSettings

_KNOWLEDGE, _LEARNED = "schooling/learned/knowledge/", "training/learned/"
#: Where each part of the one module that held all weights has gone.
_WEIGHTS = {
    "since": "perception/weights/since",
    "attention.": "colour/weights/",
    "slot_learning.": "colour/weights/",
    "body_tokens.": "felt/weights/",
    "slow_features.axes": "slow_features/weights/directions",
    "slow_features.": "slow_features/weights/",
    "information.": "information/weights/critic.",
    "poise.": "information/weights/posture.",
    "labels.": "labels/weights/",
    "dynamics.": "causal/weights/",
    "memory.": "memory/weights/",
    "completion.": "imagination/weights/",
    "valence.": "valence/weights/",
    "thresholds.": "modes/weights/",
    "schema.": "body_schema/weights/",
    "body.": "body_model/weights/network.",
}
#: The beginnings of names. The first that fits is replaced.
_MOVED = {_KNOWLEDGE + old: _LEARNED + new for old, new in _WEIGHTS.items()} | {
    "schooling/learned/adam/": f"{_LEARNED}causal/adam/",
    "schooling/learned/body adam/": f"{_LEARNED}body_model/adam/",
    "schooling/learned/society/": f"{_LEARNED}specialists/",
    **{
        f"schooling/syllabus/terms/{name}": f"training/lesson/{name}"
        for name in ("tick", "stage", "asleep", "learning_rate")
    },
    "schooling/syllabus/stretches": "training/indices/slots",
    "schooling/syllabus/clips": "training/indices/frames",
    "schooling/syllabus/passages": "training/indices/body",
    "schooling/diary/slept_stretches": "training/stats/slept_slots",
    "schooling/diary/slept_passages": "training/stats/slept_body",
    "schooling/diary/": "training/stats/",
    "schooling/failures": "training/failures",
    "mind/tracks/": "mind/perception/",
    "mind/course/": "mind/motor_plan/",
    "mind/body/recent/": "mind/body/",
    "mind/body/usual_wellness": "mind/usual_wellness",
    "development/marks/": "development/metrics/",
    "rhythm/": "sleep/",
    "milestones/": "probes/each/milestones/",
}
_RENAMED = {
    "outlook.": "horizon_head.",
    "/standing/": "/status/",
    "/doubt": "/error",
    "/rival_doubt": "/parent_error",
}
_GONE = ("schooling/", "mind/body/intention/", "mind/causes", "mind/expected_without_cause")
_SIGHTS, _PLACES = 12, 32


def by_component(old: Arrays, config: Config) -> Arrays:
    state = {_new_name(name): array for name, array in old.items()}
    state = {name: array for name, array in state.items() if not name.startswith(_GONE)}
    # T and valence shared one optimiser. Each takes its own moments from that list.
    state |= under(f"{_LEARNED}valence/adam", within("schooling/learned/adam", old))
    for owner in {name.partition("/")[0] for name in within(_LEARNED[:-1], state)}:
        state[f"{_LEARNED}{owner}/version"] = np.array(1)
    lesions = in_force(config.lesions, int(state["training/lesson/tick"]))
    silenced = tuple(old["schooling/charter/silenced"].tolist())
    return (
        state
        | under("mind/intention", _by_goal_space(within("mind/body/intention", old)))
        | {
            "training/lesson/settings": as_bytes(
                LessonSettings.of(config, lesions=lesions, silenced=silenced)
            ),
            "mind/dynamics/causes": old["mind/causes"][None],
            "mind/dynamics/without_cause": old["mind/expected_without_cause"][None],
            "training/version": np.array(3),
            "mind/version": np.array(2),
            "probes/version": np.array(1),
        }
    )


def _new_name(name: str) -> str:
    start = next((start for start in _MOVED if name.startswith(start)), None)
    name = _MOVED[start] + name.removeprefix(start) if start else name
    for old, new in _RENAMED.items():
        name = name.replace(old, new)
    return name


def _by_goal_space(intention: Arrays) -> Arrays:
    """One table held the touches, then the sights, then the places, and one goal all their
    fields."""
    memory, goal = within("memory", intention), within("goal", intention)
    tallies, seen_limb, setbacks = (memory.pop(n) for n in ("tallies", "seen_limb", "setbacks"))
    touches = len(setbacks) - _SIGHTS - _PLACES
    edges = [0, touches, touches + _SIGHTS, len(setbacks)]
    state = {
        f"outcomes/{space}/{name}": array[start:stop]
        for space, (start, stop) in zip(("touch", "sight", "place"), pairwise(edges), strict=True)
        for name, array in memory.items()
    }
    kind, companion = int(goal.pop("kind")), int(goal.pop("companion"))
    sight = {name: goal.pop(name) for name in ("seen_end", "bearing")}
    touch = {"touches": np.array([n for n in (int(goal["outcome"]), companion) if n >= 0])}
    goal |= under("details", {1: touch, 2: sight}.get(kind, {}))
    goal |= {
        "space": np.array(kind),
        "outcome": np.array(goal["outcome"] - edges[max(kind - 1, 0)]),
    }
    return (
        state
        | under("goal", goal)
        | {
            "outcomes/touch/details/setbacks": setbacks[:touches],
            "outcomes/sight/details/seen_limb": seen_limb[edges[1] : edges[2]],
            "outcomes/sight/details/tallies": tallies,
        }
    )
