"""`verify`, `gc`, `delete`, `rebuild`, `pack`, `unpack`, `doctor` and `bench`."""

from collections import Counter
from pathlib import Path

import click

from uema.cli.options import PATH, json_option, with_home, yes_option
from uema.cli.printing import progress_bar, say, say_json, size, table
from uema.lifecycle.daemon import control
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives import packing, repair
from uema.lifecycle.lives.names import life_named, lineage_at
from uema.lifecycle.reports.doctor import checkup
from uema.storage import collection
from uema.storage.home import Home
from uema.storage.lineage import Lineage


@click.command()
@click.argument("name", required=False)
@click.option(
    "--repair", "repairing", is_flag=True, help="Restore what can be, and set the rest aside."
)
@yes_option
@json_option
@with_home
def verify(home: Home, name: str | None, repairing: bool, yes: bool, as_json: bool) -> None:
    """Check every stored file of a life, or of the whole home."""
    life = None if name is None else life_named(home, name)
    if not home.open():
        raise InputError(f"there are no lives in {home.path}")
    with progress_bar("Repairing" if repairing else "Verifying") as on_progress:
        report = (repair.restore if repairing else repair.check)(home, life, on_progress)
    if repairing:
        repair.set_aside(home, report, lambda lost: yes or _agrees_to_set_aside(lost, as_json))
    repair.try_starting(home, report, life)
    _say_report(report, as_json)
    if not all(found.is_settled for found in report.found):
        advice = "bring the files back within reach, or put them back from a backup"
        if not repairing:
            advice += "; `uema-agent verify --repair` tries to restore them"
        elif repair.to_set_aside(home, report):
            advice += "; --yes sets them aside until then"
        raise LifeError(advice)
    if report.problems:
        raise LifeError(report.problems[0])


def _agrees_to_set_aside(lost: list[repair.Finding], err: bool) -> bool:
    causes = Counter((found.damage.life.name, found.cause) for found in lost)
    say(*(f"{life}: {n} not restored: {cause}" for (life, cause), n in causes.items()), err=err)
    try:
        return click.confirm("Go on without these files until they are back?", err=err)
    except click.Abort:
        click.echo(err=err)
        return False


def _described(found: repair.Finding) -> str:
    damage = found.damage
    cause = f"; not restored: {found.cause}" if found.cause else ""
    return f"{damage.life.name}: {damage.error}{cause}" + found.is_settled * f"; now {found.now}"


def _say_report(report: repair.Report, as_json: bool) -> None:
    verdict = report.verdict
    if not as_json:
        say(*report.notes, *map(_described, report.set_aside + report.found), *report.problems)
        states = Counter(found.now for found in report.found + report.set_aside)
        counts = ", ".join(f"{count} {state}" for state, count in states.items()) or "0 damaged"
        say(f"Checked {verdict.files} files, {size(verdict.bytes)}: {counts}")
        return
    listed = {
        key: [
            {"life": f.damage.life.name, "path": str(f.damage.error.path)}
            | {"problem": f.damage.error.problem, "now": f.now, "cause": f.cause}
            for f in found
        ]
        for key, found in (("damaged", report.found), ("set_aside", report.set_aside))
    }
    words = {"problems": report.problems, "notes": report.notes}
    say_json({"files": verdict.files, "bytes": verdict.bytes} | listed | words)


@click.command()
@yes_option
@with_home
def gc(home: Home, yes: bool) -> None:
    """Remove the files that no life needs."""
    garbage = collection.collect(home, remove=False)
    if not garbage:
        say("There is nothing to free.")
        return
    say(*table((size(item.bytes), item.what) for item in garbage))
    if yes or _confirmed(f"Free {size(sum(item.bytes for item in garbage))}?"):
        say(f"Freed {size(sum(item.bytes for item in collection.collect(home, remove=True)))}.")


@click.command()
@click.argument("name")
@yes_option
@with_home
def delete(home: Home, name: str, yes: bool) -> None:
    """Delete a life. Its branches keep what they inherited."""
    life = life_named(home, name)
    control.refuse_running(home, life)
    freed, kept = collection.freed_by_deleting(home, life)
    stays = f"; {size(kept)} stay for its branches" if kept else ""
    say(f"Deleting {life.name} ({life.tick} ticks) frees {size(freed)}{stays}.")
    if yes or _confirmed("Delete it for good?"):
        collection.delete(home, life)
        say(f"Deleted {life.name}.")


def _confirmed(question: str) -> bool:
    try:
        if click.confirm(question):
            return True
    except click.Abort:
        click.echo()
        raise LifeError("nothing was removed; --yes goes ahead without asking") from None
    say("Nothing was removed.")
    return False


@click.command()
@with_home
def rebuild(home: Home) -> None:
    """Fill a lost, damaged or outdated database from the home's manifests."""
    rebuilt = home.rebuild()
    say(
        *rebuilt.notes,
        *rebuilt.problems,
        f"Entered {rebuilt.commits} commits into {home.database}.",
    )
    if rebuilt.problems:
        raise LifeError("some manifests could not be used; run it again when they are back")


@click.command()
@click.argument("name")
@click.argument("file", type=PATH)
@with_home
def pack(home: Home, name: str, file: Path) -> None:
    """Write a life, with what it inherited, into one file."""
    lineage = Lineage.of(home, life_named(home, name))
    with progress_bar("Packing") as on_progress:
        packing.pack(lineage, file, on_progress)
    say(f"Packed {lineage.life.name} at tick {lineage.tick}: {file}, {size(file.stat().st_size)}")
    say(*(f"Left out, as it is set aside: {home.path_of(f)}" for f in lineage.set_aside()))


@click.command()
@click.argument("file", type=PATH)
@click.option("--name", help="Another name than it was packed under.")
@with_home
def unpack(home: Home, file: Path, name: str | None) -> None:
    """Add a packed life to this home."""
    with progress_bar("Unpacking") as on_progress:
        life = packing.unpack(home, file, name, on_progress)
    say(f"Unpacked {life.name}, stopped at tick {life.tick}.")


@click.command()
@json_option
@with_home
def doctor(home: Home, as_json: bool) -> None:
    """Report versions, device, free space and the state of the database."""
    found = checkup(home)
    if as_json:
        say_json(found)
    else:
        free = f"{found['home']['path']}, {size(found['home']['free_bytes'])} free"
        device = found["device"] | {"gpus": ", ".join(found["device"]["gpus"]) or "none"}
        rows = [*found["versions"].items(), *device.items(), ("home", free)]
        say(*table([*rows, *((f"database {key}", v) for key, v in found["database"].items())]))
    if found["problems"]:
        raise LifeError("; ".join(found["problems"]))


@click.command()
@click.argument("name", required=False)
@click.option("--preset", metavar="NAME", help="Of the life that is grown for it. [default: small]")
@click.option("--ticks", type=click.IntRange(1), help="[default: one cycle of waking and sleep]")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@json_option
@with_home
def bench(
    home: Home, name: str | None, preset: str | None, ticks: int | None, device: str, as_json: bool
) -> None:
    """Time a grown agent, or a copy of NAME, beside bare physics."""
    if name and preset:
        raise InputError("give a life or --preset, not both")
    base = lineage_at(home, name) if name else None
    if base and "@" in (name or ""):
        raise InputError("bench takes a whole life; branch that moment first")
    from uema.lifecycle.reports.bench import bench as timed

    with progress_bar("Living") as on_progress:
        figures = timed(preset or "small", base, ticks, device, on_progress)
    say_json(figures) if as_json else say(*table(figures.items()))
