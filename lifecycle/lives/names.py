"""Names of lives, and of moments in them: `NAME`, `NAME@TICK` and `NAME@STAGE`."""

import os
import re
import unicodedata
from pathlib import Path

import platformdirs

from uema.agent.common.vocabulary import STAGES
from uema.lifecycle.errors import InputError, unknown
from uema.storage import catalogue, schema
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import LifeRecord

MAX_NAME_LENGTH = 100
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"


def usual_home(path: Path | None) -> Home:
    """At `path`, or where the environment says, or in the user's data folder."""
    path = path or Path(os.environ.get("UEMA_HOME") or platformdirs.user_data_path("uema-agent"))
    return Home(path, os.environ.get("UEMA_DATABASE_URL"))


def is_printable(letter: str) -> bool:
    """Persian and emoji need the two joiners, which Python does not count as printable."""
    return letter.isprintable() or letter in _JOINERS


def checked_name(text: str) -> str:
    """A name in one Unicode form, so that an accent matches however it was typed."""
    name = unicodedata.normalize("NFC", text)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"a name has 1 to {MAX_NAME_LENGTH} characters, not {len(name)}")
    if name in (".", "..") or set(name) & set("/\\@") or not all(map(is_printable, name)):
        raise InputError(f"{name!r} cannot be a name: it is a path, or holds @ or a control code")
    if name != name.strip() or name.startswith("-"):
        raise InputError(f"{name!r} cannot be a name: it has a space at an end, or starts with -")
    return name


def living(home: Home) -> list[LifeRecord]:
    if not home.open():
        return []
    with home.database.read() as connection:
        return catalogue.lives(connection, schema.lives.c.condition == "alive")


def find_life(home: Home, name: str) -> LifeRecord | None:
    name = checked_name(name)
    if not home.open():
        return None
    with home.database.read() as connection:
        return catalogue.life_by_name(connection, name)


def life_named(home: Home, name: str) -> LifeRecord:
    if life := find_life(home, name):
        return life
    if others := living(home):
        raise unknown("life", name, (life.name for life in others))
    raise InputError(f"unknown life {name!r}; there are no lives in {home.path}")


def tick_or_stage(text: str) -> int | str:
    word = text.strip().lower()
    if re.fullmatch(r"\d{1,15}|\d{1,3}([,_]\d{3}){1,4}", word):
        return int(word.replace(",", ""))
    if word not in STAGES:
        raise InputError(f"{text!r} is neither a tick nor a stage ({', '.join(STAGES)})")
    return word


def stage_ticks(lineage: Lineage) -> dict[str, int]:
    """The first tick of each stage that was reached."""
    reached = {event.details["stage"]: event.tick for event in lineage.events(["stage"])}
    return {STAGES[0]: 0} | reached


def lineage_at(home: Home, moment: str) -> Lineage:
    """The named life up to the named moment, or up to its newest commit."""
    name, at, when = moment.partition("@")
    lineage = Lineage.of(home, life_named(home, name))
    if not at:
        return lineage
    point = tick_or_stage(when)
    if isinstance(point, str):
        if point not in (reached := stage_ticks(lineage)):
            raise InputError(f"{name!r} has not reached {point}; it is in {lineage.life.stage}")
        point = reached[point]
    if point > lineage.tick:
        raise InputError(f"{name!r} has committed {lineage.tick} ticks, not {point}")
    return lineage.at(point)
