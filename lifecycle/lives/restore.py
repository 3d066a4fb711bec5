"""Bringing a life back at any tick: from the checkpoint before it, by living the rest again."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from uema.lifecycle.config import configuration, plugin_settings
from uema.lifecycle.contract import CALLBACK_COLUMNS
from uema.lifecycle.errors import LifeError
from uema.lifecycle.lives import (
    exactness,
    loader,
    plugin_history,
    plugin_needs,
    plugin_packages,
    toy_copies,
)
from uema.lifecycle.lives.layout import not_offered
from uema.lifecycle.lives.life import Life
from uema.storage import checkpoints, files
from uema.storage.errors import DamagedFileError, MissingEpisodesError
from uema.storage.lineage import Lineage
from uema.storage.recording import CHECKSUM, Recording, ReplayView
from uema.storage.records import Arrays, EventRecord, FileRecord, Json
from uema.storage.ticks import Range

#: Told the ticks lived again so far, and how many there are.
OnProgress = Callable[[int, int], None]
_MISSING = "episodes missing"


class RestoreError(LifeError):
    """A refusal whose `cause` can be told without the advice that follows it."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Restored:
    """A life in memory, and the checkpoint that it was restored from."""

    life: Life
    #: The checkpoint that it started from.
    source: FileRecord
    #: Newer checkpoints that could not be read.
    damaged: list[tuple[FileRecord, DamagedFileError]]


def stored_model(lineage: Lineage) -> bytes | None:
    models = lineage.files("model")
    return files.read_verified(lineage.home.path_of(models[0])) if models else None


def dropped_for_budget(lineage: Lineage) -> list[tuple[int, Range]]:
    """The only episodes whose files may be removed, each with the tick of its drop."""
    return [
        (event.tick, (start, stop))
        for event in lineage.events(["intervention"])
        if event.details.get("cause") != _MISSING
        for start, stop in event.details.get("dropped", ())
    ]


def recording_of(lineage: Lineage) -> Recording:
    episodes = lineage.files("episodes")
    return Recording(lineage.life.layout, episodes, lineage.home.path_of, lineage.tick)


@contextmanager
def restored(
    lineage: Lineage,
    on_progress: OnProgress | None = None,
    parallel: bool = False,
    visit: Callable[[Life], None] = lambda life: None,
    dispensable: Collection[plugin_history.Key] = (),
) -> Iterator[Restored]:
    """The life exactly as it was at the lineage's tick. Nothing stored is changed.

    `visit` is shown the life at each earlier tick that it passes on the way. Where no tick has to
    be lived again, the life is built without the `dispensable` plug-ins.
    """
    source, state, context, damaged = _newest_readable_checkpoint(lineage)
    config = configuration.stored_config(context["config"])
    left_out = dispensable if source.start == lineage.tick else ()
    config = plugin_settings.without(config, left_out)
    plugin_needs.require(lineage, config, source.start, lineage.tick)
    interventions = lineage.events(["intervention"])
    recording = recording_of(lineage)
    recording.length = source.start
    _drop_and_take_up(recording, [e for e in interventions if e.serial <= source.serial])
    # A scheduled change is in the config, and comes round again by itself.
    later = [e for e in interventions if e.serial > source.serial]
    later = [e for e in later if e.details.get("cause") != "schedule"]
    toy_copies.hold(lineage)
    organism = loader.create(config, ReplayView(recording), stored_model(lineage), parallel)
    try:
        life = Life(organism, config, recording)
        life.dropped = dropped_for_budget(lineage)
        life.keeps_layout = True
        if not left_out:  # Their columns end here.
            _require_columns(life, lineage)
        try:
            if source.start == lineage.tick:
                _restore_without_absent_episodes(life, state, later)
            else:
                _restore(life, state)
                _live_again(life, lineage, later, on_progress, visit)
        except MissingEpisodesError as error:
            raise _refusal(lineage, str(error), damaged) from error
        except DamagedFileError as error:
            raise _refusal(lineage, f"{error} (see `verify --repair`)", damaged) from error
        except _UnfitStateError as error:
            raise LifeError(
                f"{lineage.life.name!r} cannot take up its stored state: {error}"
                + changed_environment(lineage)
            ) from error.__cause__
        except _MismatchError as error:
            raise _refusal(lineage, f"{error}{changed_environment(lineage)}", damaged) from None
        _go_on_without(life, recording.absent())
        life.keeps_layout = False
        try:
            life.lay_out(may_rename=True)
        except ValueError as error:
            raise LifeError(f"{error}{changed_environment(lineage)}") from error
        yield Restored(life, source, damaged)
    finally:
        organism.close()


class _MismatchError(Exception):
    """A tick that was lived again differs from its recording."""


class _UnfitStateError(Exception):
    """The organism has refused a checkpoint."""


def _newest_readable_checkpoint(
    lineage: Lineage,
) -> tuple[FileRecord, Arrays, Json, list[tuple[FileRecord, DamagedFileError]]]:
    damaged: list[tuple[FileRecord, DamagedFileError]] = []
    for file in reversed(lineage.files("checkpoint")):
        try:
            return file, *checkpoints.load(lineage.home.path_of(file)), damaged
        except DamagedFileError as error:
            damaged.append((file, error))
    cause = f"no readable checkpoint up to tick {lineage.tick}"
    newest = f": {damaged[0][1]}" if damaged else ""
    raise RestoreError(
        f"{lineage.life.name!r} has {cause}{newest}; run `verify`", f"there is {cause}"
    )


def _require_columns(life: Life, lineage: Lineage) -> None:
    """A later version may offer more columns than a life has recorded, but not other ones."""
    if lacking := not_offered(lineage.life.layout, life.organism.columns, life.recording.length):
        raise LifeError(
            f"{lineage.life.name!r} records {lacking[0]}, which this version does not provide in "
            f"that shape{changed_environment(lineage)}"
        )


def _restore(life: Life, state: Arrays) -> None:
    try:
        life.organism.restore(state)
    except (KeyError, ValueError, RuntimeError) as error:
        raise _UnfitStateError(plugin_packages.explained(error)) from error


def _restore_without_absent_episodes(life: Life, state: Arrays, later: list[EventRecord]) -> None:
    """A checkpoint needs no re-living, so it stands even where its past has since been dropped."""
    _drop_and_take_up(life.recording, later)
    absent = life.recording.absent()
    life.recording.drop(absent)
    _restore(life, state)
    _intervene(life, later)
    _go_on_without(life, absent)


def _go_on_without(life: Life, ranges: list[Range]) -> None:
    """Unlike a drop for the disk budget, this never leads to the removal of a file."""
    if ranges:
        life.recording.drop(ranges)
        life.log("intervention", cause=_MISSING, dropped=ranges)


def _drop_and_take_up(recording: Recording, interventions: list[EventRecord]) -> None:
    for event in interventions:
        recording.drop(event.details.get("dropped", ()))
        recording.take_up(event.details.get("taken_up", ()))


def _live_again(
    life: Life,
    lineage: Lineage,
    interventions: list[EventRecord],
    on_progress: OnProgress | None,
    visit: Callable[[Life], None],
) -> None:
    first, recording = life.tick, life.recording
    recorded = recording_of(lineage).read([CHECKSUM], first, lineage.tick)[CHECKSUM]
    is_repeating = repeat_callback(life, lineage, lineage.tick)
    for checksum in recorded.tolist():
        _intervene(life, interventions)
        visit(life)
        if not recording.matches(life.advance().row, checksum):
            raise _MismatchError(f"tick {life.tick - 1} does not match its recording")
        recording.length += 1
        if on_progress:
            on_progress(life.tick - first, len(recorded))
    if is_repeating:
        life.organism.call_back(None)
    _intervene(life, interventions)


def repeat_callback(life: Life, lineage: Lineage, stop: int) -> bool:
    """Have the life do again what a callback did up to that tick. False if there was none."""
    column = lineage.life.layout.get(CALLBACK_COLUMNS[0])
    if was_called := bool(column and column.recorded(life.tick, stop)):
        life.organism.repeat(recording_of(lineage).read(CALLBACK_COLUMNS, life.tick, stop))
    return was_called


def _intervene(life: Life, interventions: list[EventRecord]) -> None:
    for event in interventions:
        if event.lived == life.tick:
            _drop_and_take_up(life.recording, [event])
            changes = {key: pair["to"] for key, pair in event.details.get("changes", {}).items()}
            life.reconfigure(configuration.changed(life.config, changes))


def changed_environment(lineage: Lineage) -> str:
    """What is not as it was when the life was lived, as a remark to end a message with."""
    now, changed = loader.environment() | plugin_history.present_environment(lineage), set()
    for _, then in exactness.environments(lineage):
        for key, pair in exactness.differences(then, now).items():
            changed.add(f"{key} was {pair['from']}, is {pair['to']}")
        if "switches" not in then and now["switches"] != "none":
            changed.add(f"switches were not recorded, and are {now['switches']}")
    if not changed:
        return ""
    return f" (it was lived on another processor or version: {'; '.join(sorted(changed))})"


def _refusal(
    lineage: Lineage, cause: str, damaged: list[tuple[FileRecord, DamagedFileError]]
) -> LifeError:
    name, tick = lineage.life.name, lineage.tick
    unreadable = {file.name for file, _ in damaged}
    everything = Lineage.of(lineage.home, lineage.life).files("checkpoint")
    ticks = sorted({file.start for file in everything if file.name not in unreadable})
    nearest = [t for t in ticks if t < tick][-1:] + [t for t in ticks if t > tick][:1]
    if tick in ticks:
        return RestoreError(f"{name!r} cannot be restored at tick {tick}: {cause}", cause)
    offers = " or ".join(f"{name}@{t}" for t in nearest)
    return RestoreError(
        f"{name!r} cannot be re-lived to tick {tick}: {cause}; "
        f"the nearest checkpoints need no re-living: {offers}",
        cause,
    )
