"""`uema-agent dreams`."""

from pathlib import Path

import click

from uema.cli.options import PATH, json_option, name_argument, with_home
from uema.cli.printing import age, say, say_json, table
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import DREAM_PICTURE
from uema.storage.home import Home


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
        say(*table([("DREAM", "TICK", "LIVED", *(key.upper() for key in keys)), *rows]))
    else:
        say(f"{name} has not dreamt yet.")
