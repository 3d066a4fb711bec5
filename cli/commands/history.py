"""`uema-agent history`."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from uema.cli import wording
from uema.cli.options import PATH, TICK, json_option, name_argument, with_home
from uema.cli.printing import say
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import HISTORY
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Json

_FOLLOW_SECONDS = 0.5


@click.command()
@name_argument
@click.option("--kind", "kinds", multiple=True, help="Only events of this kind; repeatable.")
@click.option("--metric", "metrics", multiple=True, help="Draw a metric; repeatable.")
@click.option("--since", type=TICK, default=0, metavar="TICK", help="The first tick to show.")
@click.option("--until", type=TICK, metavar="TICK", help="The last tick to show.")
@click.option("--follow", is_flag=True, help="Go on showing new entries while the life runs.")
@click.option("--output", type=PATH, metavar="OUT.csv", help="Also write the entries as a table.")
@json_option
@with_home
def history(
    home: Home,
    name: str,
    kinds: tuple[str, ...],
    metrics: tuple[str, ...],
    since: int,
    until: int | None,
    follow: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Tell a life's story, with what it inherited."""
    if until is not None and until < since:
        raise InputError(f"--until {until} is before --since {since}")
    if output and follow:
        raise InputError("--output writes what there is now, and cannot --follow")
    if output:
        outputs.check(output, HISTORY)
    kinds = tuple(kind.lower() for kind in kinds)

    def entries_of(lineage: Lineage, first: int) -> list[Json]:
        events = queries.history(lineage, kinds, first, until) if kinds or not metrics else []
        values = queries.metric_history(lineage, metrics, first, until)
        return sorted(events + values, key=lambda entry: entry["tick"])

    lineage = lineage_at(home, name)
    shown = entries_of(lineage, since)

    def with_later_entries() -> Iterator[Json]:
        yield from shown
        seen, is_running = shown, follow and "@" not in name
        with suppress(KeyboardInterrupt):
            while is_running:
                time.sleep(_FOLLOW_SECONDS)
                is_running = queries.live_daemon(home, lineage.life) is not None
                now = lineage_at(home, name)
                latest = entries_of(now, seen[-1]["tick"] if seen else since)
                yield from (entry for entry in latest if entry not in seen)
                seen, is_running = latest, is_running and (until is None or now.tick <= until)

    if output:
        _write_table(output, shown)
    if metrics and not (as_json or follow):
        from uema.cli.chart import chart

        say(*(wording.event_line(entry) for entry in shown if entry["kind"] != "metric"))
        for metric in metrics:
            points = [(e["tick"], e["value"]) for e in shown if e.get("metric") == metric]
            say(*chart(metric, points))
        return
    if not as_json:
        for entry in with_later_entries():
            say(wording.event_line(entry))
        return
    # Still one document when following: the list is closed when the life stops.
    click.echo("[", nl=False)
    for index, entry in enumerate(with_later_entries()):
        click.echo(f"{',' if index else ''}\n  {json.dumps(entry)}", nl=False)
    click.echo("\n]")


def _write_table(path: Path, entries: list[Json]) -> None:
    keys = list(dict.fromkeys(["tick", "kind", *(key for entry in entries for key in entry)]))
    cells = ([entry.get(key) for key in keys] for entry in entries)
    rows = [[json.dumps(c) if isinstance(c, dict | list) else c for c in row] for row in cells]
    outputs.write_csv(path, HISTORY, [keys, *rows])
