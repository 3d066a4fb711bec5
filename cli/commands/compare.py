"""`uema-agent compare`."""

from pathlib import Path
from typing import Any

import click

from uema.cli.options import PATH, json_option, with_home
from uema.cli.printing import RELIVING, brief, progress_bar, say, say_json, table
from uema.lifecycle import outputs
from uema.lifecycle.output_kinds import COMPARISON
from uema.lifecycle.reports import comparison
from uema.storage.home import Home
from uema.storage.records import Json


@click.command()
@click.argument("moments", metavar="NAME NAME...", nargs=-1, required=True)
@click.option(
    "--assess", "assessing", is_flag=True, help="Also assess each life, which takes time."
)
@click.option("--output", type=PATH, help="Also write the comparison to a .csv or .json file.")
@json_option
@with_home
def compare(
    home: Home, moments: tuple[str, ...], assessing: bool, output: Path | None, as_json: bool
) -> None:
    """Show where lives parted, which settings differ, and their figures."""
    if output:
        outputs.check(output, COMPARISON)
    with progress_bar(RELIVING) as on_progress:
        found = comparison.compare(home, moments, assessing, on_progress)
    rows = _side_by_side(found)
    if output and output.suffix.lower() == ".csv":
        outputs.write_csv(output, COMPARISON, rows)
    elif output:
        outputs.write_json(output, COMPARISON, found)
    if as_json:
        say_json(found)
    else:
        say(*map(_parting_line, found["parted"]), "", *table(rows))


def _parting_line(parting: Json) -> str:
    origin = f"part at {parting['ancestor']}@{parting['tick']}"
    same = f"are the same up to tick {parting['identical_until']}"
    differ = f"first differ at tick {parting['first_difference']}"
    return (
        f"{' and '.join(parting['lives'])} {origin if parting['ancestor'] else 'are not related'}; "
        f"{'' if parting['same_body'] else 'their bodies differ; '}"
        f"their recordings {same if parting['first_difference'] is None else differ}"
    )


def _side_by_side(found: Json) -> list[list[Any]]:
    spreads = [(group, part) for group in found["replicates"] for part in ("mean", "sd")]
    blank = [""] * len(spreads)
    titles = [f"{part} of {', '.join(group['lives'])}" for group, part in spreads]
    rows = [
        ["", *(life["name"] for life in found["lives"]), *titles],
        ["tick", *(life["tick"] for life in found["lives"]), *blank],
    ]
    for key, values in found["settings"].items():
        cells = (brief(value) if isinstance(value, list) else value for value in values.values())
        rows.append([key, *cells, *blank])
    for name, values in found["figures"].items():
        spread = (group["figures"].get(name, {}).get(part) for group, part in spreads)
        rows.append([name, *values.values(), *spread])
    return rows
