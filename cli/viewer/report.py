"""The viewer's page with a sample of its answers built in."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uema.cli.viewer import documents, family
from uema.cli.viewer.assets import page_holding
from uema.lifecycle.lives.restore import OnProgress
from uema.lifecycle.pictures.album import Album
from uema.lifecycle.reports import curves
from uema.storage.lineage import Lineage
from uema.storage.records import Json

_DREAMS, _EVENT_TICKS, _PICTURE = 12, 200, (800, 500)
#: Kinds of event that a long life has hundreds of, in the order in which they are given room.
_FREQUENT = (("specialist",), ("fault",), ("carer",), ("sleep", "wake"), ("self",), ("slots",))
#: Points of a curve: for the whole life, and for zooming in.
_DETAIL = (curves.POINTS, 4 * curves.POINTS, 16 * curves.POINTS)
#: The last of the even moments leaves room for what it imagined there.
_IMAGINED_TICKS = 22


def report_page(
    lineage: Lineage, others: Sequence[Lineage], moments: int, on_progress: OnProgress
) -> str:
    album, id = Album(lineage), lineage.life.id
    others = list({each.life.id: each for each in others if each.life.id != id}.values())
    lives, life = [lineage, *others], documents.life(album, _without_user(lineage.home.path))
    dreams = _spread(range(1, len(life["dreams"]) + 1), _DREAMS)
    ticks = pictured_ticks(life, moments, [life["dreams"][number - 1] for number in dreams])
    longest = max(each.tick for each in lives)
    questions: dict[str, Callable[[], Any]] = {
        "family": lambda: list(map(family.as_reported, lives)),
        f"life/{id}": lambda: life,
        f"skin/{id}": partial(documents.skin, album),
        "learning": lambda: [curves.compared(lives, 0, longest, most) for most in _DETAIL],
        **{f"events/{each.life.id}": partial(documents.events, each) for each in lives},
        **{f"dream/{id}/{number}": partial(documents.dream, album, number) for number in dreams},
    }
    for tick in ticks:
        questions[f"moment/{id}/{tick}"] = partial(documents.moment, album, tick, _PICTURE)
        questions[f"imagery/{id}/{tick}"] = partial(documents.imagery, album, tick)
    answers = {}
    for done, (path, answer) in enumerate(questions.items(), start=1):
        answers[path] = answer()
        on_progress(done, len(questions))
    built_in = json.dumps({"answers": answers, "ticks": ticks, "dreams": dreams})
    # With no "<" in it, nothing that a user named can end the script element.
    return page_holding("window.REPORT = " + built_in.replace("<", "\\u003c") + ";")


def pictured_ticks(life: Json, moments: int, dreamt: Sequence[int]) -> list[int]:
    """Evenly spread ones, the last, the dreams', and as many events' as there is room for."""
    last, events = max(life["committed_tick"] - 1, 0), life["events"]
    rare = {event["kind"] for event in events}.difference(*_FREQUENT)
    chosen: set[int] = set()
    for kinds in ({"stage"}, rare, *_FREQUENT):
        ticks = {min(event["tick"], last) for event in events if event["kind"] in kinds}
        chosen.update(_spread(sorted(ticks - chosen), _EVENT_TICKS - len(chosen)))
    even = _spread(range(max(life["committed_tick"] - _IMAGINED_TICKS, 0) + 1), moments)
    return sorted({*even, last, *dreamt, *chosen})


def _spread(values: Sequence[int], most: int) -> list[int]:
    places = np.linspace(0, len(values) - 1, min(most, len(values)))
    return [values[place] for place in places.round().astype(int).tolist()]


def _without_user(path: Path) -> Path:
    """A report is passed on, and need not tell the name of its author's account."""
    return "~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path
