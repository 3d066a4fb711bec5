"""`verify` and `verify --repair`: what is wrong in a home, and what becomes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives import loader, plugin_needs, regeneration
from uema.lifecycle.lives.restore import OnProgress, dropped_for_budget, restored
from uema.storage import catalogue, repair, strays, verification
from uema.storage.errors import StorageError
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import SET_ASIDE, LifeRecord
from uema.storage.retention import LEAD_IN_TICKS
from uema.storage.verification import Damage, Verdict

RESTORED = "restored"


@dataclass
class Finding:
    """One damaged or missing file, and what became of it."""

    damage: Damage
    #: `restored`, `set aside`, or what is still wrong: `missing`, `unreadable` or `damaged`.
    now: str
    #: Why a repair could not restore it.
    cause: str | None = None

    @property
    def is_settled(self) -> bool:
        return self.now in (RESTORED, SET_ASIDE)


@dataclass
class Report:
    """All that `verify` found."""

    verdict: Verdict
    found: list[Finding]
    #: Files that an earlier repair has set aside.
    set_aside: list[Finding]
    #: What else `start` would fail on.
    problems: list[str]
    notes: list[str] = field(default_factory=list)


def check(home: Home, life: LifeRecord | None, on_progress: OnProgress) -> Report:
    verdict = verification.verify(home, life, on_progress)
    return Report(
        verdict,
        [Finding(damage, damage.error.state) for damage in verdict.damage],
        [Finding(damage, SET_ASIDE) for damage in verdict.set_aside],
        list(verdict.disagreements),
    )


def restore(home: Home, life: LifeRecord | None, on_progress: OnProgress) -> Report:
    """Check, and then do all that gives nothing up."""
    report = check(home, life, on_progress)
    if report.verdict.disagreements:
        notes = home.rebuild().notes
        report = check(home, life and _current(home, life), on_progress)
        report.notes += notes
    for each in report.verdict.lives:
        own = [found for found in report.found if found.damage.life.id == each.id]
        if not repair.can_be_changed(home, each):
            for found in own:
                found.cause = f"a folder in {home.folder(each.id).path} is out of reach"
        elif _restore_manifests(home, each, own) and not home.folder(each.id).is_locked():
            dropped = [span for _, span in dropped_for_budget(Lineage.of(home, each))]
            if each.condition == "alive" and (names := repair.take_up(home, each, dropped)):
                report.notes += [f"{each.name}: {name} is taken up again" for name in names]
    lost = [
        found
        for found in report.found + report.set_aside
        if found.damage.file and repair.can_be_changed(home, found.damage.life)
    ]
    causes = regeneration.regenerate(home, [found.damage for found in lost], on_progress)
    for found in lost:
        assert found.damage.file
        found.cause = causes.get(found.damage.file)
        found.now = found.now if found.cause else RESTORED
    return report


def to_set_aside(home: Home, report: Report) -> list[Finding]:
    """What could not be restored. A life cannot go on without a file that it was given."""
    return [
        found
        for found in report.found
        if not found.is_settled and repair.can_be_changed(home, found.damage.life)
        if found.damage.file is None or found.damage.file.kind not in regeneration.GIVEN
    ]


def set_aside(home: Home, report: Report, agrees: Callable[[list[Finding]], bool]) -> None:
    lost = to_set_aside(home, report)
    if not lost or not agrees(lost):
        return
    for life in {found.damage.life.id: found.damage.life for found in lost}.values():
        own = [found.damage for found in lost if found.damage.life.id == life.id]
        if manifests := [damage for damage in own if not damage.file]:
            repair.restate(home, life, manifests)
        if files := [damage for damage in own if damage.file]:
            repair.set_aside(home, life, files)
    for found in lost:
        found.now = SET_ASIDE


def try_starting(home: Home, report: Report, only: LifeRecord | None) -> None:
    """Add what else would stop each life, once nothing is wrong with its files."""
    if report.problems or not all(found.is_settled for found in report.found):
        return
    for life in [only] if only else report.verdict.lives:
        if life.condition != "alive" or home.folder(life.id).is_locked():
            continue
        with home.database.read() as connection:
            unlisted = strays.unlisted(connection, home.folder(life.id))
        if unlisted:
            report.notes.append(
                f"{life.name}: files in {unlisted[0].parent} that no commit lists: "
                f"{len(unlisted)}; `gc` removes only those that it knows to be garbage"
            )
        if path := verification.unwritable(home, life):
            report.notes.append(
                f"{life.name}: `start` needs to write to {path}, which is read-only"
            )
        lineage = Lineage.of(home, _current(home, life))
        try:
            _go_on(lineage)
        except plugin_needs.UnusablePluginError as error:
            # Nothing that is stored is wrong, and a backup is often verified elsewhere.
            report.notes.append(str(error))
        except (InputError, LifeError, StorageError) as error:
            cause = getattr(error, "cause", error)
            report.problems.append(
                f"{life.name!r} cannot go on from tick {lineage.tick}: {cause}{_offer(lineage)}"
            )


def _current(home: Home, life: LifeRecord) -> LifeRecord:
    with home.database.read() as connection:
        return catalogue.life_by_id(connection, life.id) or life


def _restore_manifests(home: Home, life: LifeRecord, own: list[Finding]) -> bool:
    """False if the life would have to go on without a commit, which the user must agree to."""
    manifests = [found for found in own if found.damage.file is None]
    for found in manifests:
        if repair.restore_from_copy(home, found.damage):
            found.now = RESTORED
    lost = [found for found in manifests if not found.is_settled]
    if any(repair.is_unentered(found.damage) for found in lost):
        for found in lost:
            found.cause = "it has no sound copy, and the database lacks a commit"
        return False
    if lost:
        repair.restate(home, life, [found.damage for found in lost])
    for found in lost:
        found.now = RESTORED
    return True


def _go_on(lineage: Lineage) -> None:
    """Restore a copy as `start` would, which also takes the life's packages and device."""
    device = configuration.stored_config(lineage.life.config).daemon.device
    loader.require_device(device)
    with restored(lineage) as found:
        # Where the newest checkpoint or the episodes before it are lacking, only living tells.
        if lineage.tick not in _ticks_to_go_on_from(lineage):
            for _ in range(LEAD_IN_TICKS):
                found.life.step()


def _ticks_to_go_on_from(lineage: Lineage) -> list[int]:
    gaps = lineage.gaps(0, lineage.tick)
    return [
        file.start
        for file in lineage.files("checkpoint")
        if not any(start < file.start < stop + LEAD_IN_TICKS for start, stop in gaps)
    ]


def _offer(lineage: Lineage) -> str:
    earlier = [tick for tick in _ticks_to_go_on_from(lineage) if tick < lineage.tick]
    return f"; a branch of {lineage.life.name}@{earlier[-1]} can" if earlier else ""
