"""`specialists` and `dreams`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from uema.cli.chart import chart
from uema.cli.options import PATH, json_option, name_argument, with_home
from uema.cli.printing import age, brief, say, say_json, table
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import DREAM_PICTURE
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


@click.command()
@name_argument
@click.argument("number", type=click.IntRange(1), required=False)
@click.option(
    "--picture", type=PATH, metavar="OUT.png", help="Draw dream NUMBER, or the last, as a strip."
)
@json_option
@with_home
def dreams(home: Home, name: str, number: int | None, picture: Path | None, as_json: bool) -> None:
    """List a life's dreams, with their seeds and the moments nearest to them."""
    lineage = lineage_at(home, name)
    found = queries.dreams(lineage)
    if (number or bool(picture)) > len(found):
        raise InputError(f"{name!r} has had {len(found)} dreams")
    if picture:
        outputs.check(picture, DREAM_PICTURE)
        from uema.lifecycle.pictures.album import Album, dream_strip

        number = number or len(found)
        outputs.write_png(picture, DREAM_PICTURE, dream_strip(Album(lineage).dream(number)))
    found = found[number - 1 : number] if number else found
    if as_json:
        say_json(found)
    elif found:
        keys = list(dict.fromkeys(k for d in found for k in d if k not in ("number", "tick")))
        rows = [(d["number"], d["tick"], age(d["tick"]), *(d.get(k) for k in keys)) for d in found]
        say(*table([("DREAM", "TICK", "AGE", *(key.upper() for key in keys)), *rows]))
    else:
        say(f"{name} has not dreamt yet.")
