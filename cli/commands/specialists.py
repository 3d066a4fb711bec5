"""`uema-agent specialists`."""

from collections.abc import Iterator
from typing import Any

import click

from uema.cli.chart import chart
from uema.cli.options import json_option, name_argument, with_home
from uema.cli.printing import brief, say, say_json, table
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.reports import minds
from uema.storage.home import Home
from uema.storage.records import Json

_TITLES = {
    "error": 'its error, over "nothing changes"',
    "parent_error": "its parent's error on the same ticks",
    "share": "its share of its motors' control",
    "wellness": "its wellness",
}


@click.command()
@name_argument
@click.argument("id", type=click.IntRange(0), required=False)
@json_option
@with_home
def specialists(home: Home, name: str, id: int | None, as_json: bool) -> None:
    """Draw the tree of a life's minds, or show one of them."""
    lineage = lineage_at(home, name)
    if id is None:
        found = minds.minds(lineage)
        say_json(found) if as_json else say(*_tree(found))
    else:
        mind = minds.mind_in_full(lineage, id)
        say_json(mind) if as_json else say(*_portrait(mind))


def _tree(found: list[Json]) -> list[str]:
    def rows(mind: Json, twig: str, below: str) -> Iterator[tuple[Any, ...]]:
        figures = (mind.get(name) for name in ("share", "error", "parent_error", "wellness"))
        facts = (mind["state"], mind["born_tick"], len(mind["motors"]), *figures)
        yield f"{twig}{mind['id']} {mind['part']}", *facts
        children = [each for each in found if each["parent"] == mind["id"]]
        for child in children:
            twig, indent = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
            yield from rows(child, below + twig, below + indent)

    header = ("MIND", "STATE", "BORN", "MOTORS", "SHARE", "ERROR", "PARENT'S ERROR", "WELLNESS")
    return table([header, *rows(found[0], "", "")])


def _portrait(mind: Json) -> list[str]:
    facts = [
        ("mind", f"{mind['id']} ({mind['part']}), {mind['state']}"),
        ("parent", mind["parent"]),
    ]
    for key in ("senses", "motors", "carried_by", "parts"):
        facts += [(key.replace("_", " "), ", ".join(mind[key]))] if mind.get(key) else []
    facts += [("skin sites", mind["skin_sites"])] if mind["id"] else []
    facts += [
        (c["change"], f"at tick {c['tick']}: {brief(c['evidence'])}") for c in mind["changes"]
    ]
    lines = table(facts)
    for name, title in _TITLES.items() if mind["id"] else ():
        lines += ["", *chart(title, mind["curves"][name], rows=5)]
    return lines
