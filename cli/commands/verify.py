"""`uema-agent verify`."""

from collections import Counter

import click

from uema.cli.options import json_option, with_home, yes_option
from uema.cli.printing import progress_bar, say, say_json, size
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives import repair
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home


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
