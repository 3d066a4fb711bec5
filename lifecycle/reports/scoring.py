"""Assessing a stored life at some tick, on a copy that is then thrown away."""

from bisect import bisect
from collections.abc import Sequence
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from functools import cache
from importlib import metadata
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from uema.lifecycle import outputs, resources
from uema.lifecycle.errors import InputError, unknown
from uema.lifecycle.lives import loader, plugin_history
from uema.lifecycle.lives.life import Life
from uema.lifecycle.lives.restore import OnProgress, restored, stored_model
from uema.lifecycle.output_kinds import SLOTS_PICTURE
from uema.storage import catalogue
from uema.storage.errors import StorageError
from uema.storage.lineage import Lineage
from uema.storage.records import Json, plain

Figures = dict[str, float | None]

EVERYTHING = ("*",)
MOST_ASSESSMENTS = 1000
#: Where a stored assessment has the patterns that it answered, the version that took it, and the
#: figures that other versions took before.
_ANSWERED, _VERSION, _EARLIER = "", "@version", "@earlier"
#: Release 0.1.0 stored no version. These figures meant something else in it.
_REDEFINED = "skills.reach*"


def assess(
    lineage: Lineage,
    on_progress: OnProgress | None = None,
    patterns: Sequence[str] = EVERYTHING,
    alone: bool = False,
) -> Figures:
    """Score the life afresh, on at least the figures that match. They are also kept.

    Only a caller that is `alone` on the machine spreads the work over its cores.
    """
    workers = resources.default_jobs() if alone else 1
    with restored(lineage, on_progress) as found:
        figures: Figures = plain(loader.assess(found.life.organism, patterns, workers))
    _keep(lineage, figures, patterns)
    return figures


def assess_every(
    lineage: Lineage, every: int, patterns: Sequence[str], on_progress: OnProgress
) -> dict[int, Figures]:
    """At each multiple of `every`, and at the end. What is kept is not assessed again, and no tick
    is lived again twice."""
    ticks = sorted({*range(0, lineage.tick, every), lineage.tick})
    if len(ticks) > MOST_ASSESSMENTS:
        raise InputError(
            f"that would be {len(ticks)} assessments; at most {MOST_ASSESSMENTS} are made"
        )
    found = {t: kept for t in ticks if (kept := last_assessment(lineage.at(t), patterns))}
    model, checkpoints = stored_model(lineage), [f.start for f in lineage.files("checkpoint")]

    def visit(life: Life) -> None:
        if life.tick in ticks and life.tick not in found:
            with closing(loader.create(life.config, life.recording, model)) as copy:
                copy.restore(life.organism.state())
                found[life.tick] = plain(loader.assess(copy, patterns, resources.default_jobs()))
            matching(found[life.tick], patterns)
            _keep(lineage.at(life.tick), found[life.tick], patterns)
            on_progress(len(found), len(ticks))

    missing = [tick for tick in ticks if tick not in found]
    for _, after_one in groupby(missing, lambda tick: bisect(checkpoints, tick)):
        with restored(lineage.at(max(after_one)), visit=visit) as last:
            visit(last.life)
    return {tick: matching(found[tick], patterns) for tick in ticks}


def _keep(lineage: Lineage, figures: Figures, patterns: Sequence[str]) -> None:
    version = _version(lineage)
    # Keeping them only saves time later, and a full or read-only home can still be assessed.
    with suppress(StorageError, OSError), lineage.home.database.write() as connection:
        kept = catalogue.saved_assessment(connection, lineage.life.id, lineage.tick) or {}
        if kept.get(_VERSION) != version:
            kept = {_VERSION: version, _EARLIER: _all_figures(kept)}
        kept |= figures | {_ANSWERED: sorted({*kept.get(_ANSWERED, ()), *patterns})}
        catalogue.save_assessment(connection, lineage.life.id, lineage.tick, kept)


def last_assessment(lineage: Lineage, patterns: Sequence[str] = ()) -> Figures | None:
    """What this version has kept for this tick, if it answers the patterns."""
    with lineage.home.database.read() as connection:
        kept = catalogue.saved_assessment(connection, lineage.life.id, lineage.tick)
    if kept is None or kept.get(_VERSION) != _version(lineage):
        return None
    is_answered = all(any(matches(p, a) for a in kept[_ANSWERED]) for p in patterns)
    return _own_figures(kept) if is_answered else None


def _version(lineage: Lineage) -> str:
    """Of all the code that an assessment runs. A missing plug-in counts as it was recorded."""
    records = (each["installed"] or each for each in plugin_history.states(lineage))
    plugins = (f"{name}: {text}" for name, text in plugin_history.as_environment(records).items())
    return "; ".join((_own_version(), *sorted(plugins)))


@cache
def _own_version() -> str:
    return metadata.version("uema-agent")


def _own_figures(kept: Json) -> Figures:
    return {n: value for n, value in kept.items() if n not in (_ANSWERED, _VERSION, _EARLIER)}


def _all_figures(kept: Json) -> Figures:
    """Those that have since been redefined are named for the release that took them."""
    own = _own_figures(kept)
    if _VERSION not in kept:
        return {f"0.1.0:{n}" if matches(n, _REDEFINED) else n: value for n, value in own.items()}
    return {**kept[_EARLIER], **own}


def assessed_ticks(lineage: Lineage) -> dict[int, Figures]:
    """Every assessment that is kept along the lineage, by tick."""
    with lineage.home.database.read() as connection:
        found: dict[int, Figures] = {}
        for span in lineage.spans:
            saved = catalogue.saved_assessments(connection, span.life.id, span.tick)
            kept = {tick: _all_figures(each) for tick, each in saved}
            # At its first tick a branch may already differ from its parent.
            found |= {
                t: found.get(t, {}) | f if t < span.life.branch_tick else f for t, f in kept.items()
            }
    return dict(sorted(found.items()))


def matches(figure: str, pattern: str) -> bool:
    """A bare `*` means no figure whose name has a kind, such as `metric:` or `trial:`."""
    return (":" in figure) == (":" in pattern) and fnmatchcase(figure, pattern)


def matching(figures: Figures, patterns: Sequence[str]) -> Figures:
    for pattern in patterns:
        if not any(matches(name, pattern) for name in figures):
            raise unknown("figure", pattern, sorted(figures) or ["those in docs/metrics.md"])
    return {n: v for n, v in figures.items() if any(matches(n, p) for p in patterns)}


def draw(lineage: Lineage, path: Path, on_progress: OnProgress | None = None) -> None:
    from PIL import Image

    with TemporaryDirectory() as folder, restored(lineage, on_progress) as found:
        loader.draw(found.life.organism, drawn := Path(folder, "slots.png"))
        with Image.open(drawn) as image:
            outputs.write_png(path, SLOTS_PICTURE, image)
