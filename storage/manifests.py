"""A commit as the bytes of its manifest, and which commit follows which."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from uema.storage.errors import DamagedFileError
from uema.storage.records import Commit, LifeRecord, plain

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@cache
def _commit_type() -> "TypeAdapter[Commit]":
    from pydantic import TypeAdapter

    return TypeAdapter(Commit)


def encode_manifest(commit: Commit) -> bytes:
    """A line with a hash, then the commit as JSON."""
    body = _commit_type().dump_json(commit)
    return hashlib.sha256(body).hexdigest().encode() + b"\n" + body


def decode_manifest(content: bytes, source: Path) -> Commit:
    from pydantic import ValidationError

    checksum, _, body = content.partition(b"\n")
    if hashlib.sha256(body).hexdigest().encode() != checksum:
        raise DamagedFileError(source, "is damaged (its content does not match its hash)")
    try:
        return _commit_type().validate_json(body)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise DamagedFileError(source, f"has an invalid entry at {field}") from None


def fingerprint(commit: Commit) -> str:
    """Tells a commit from any other of its serial, and so the whole past that led to it.

    It is stored, so what goes into it must not change. What the commit removes is left out, since
    that may differ between two attempts to publish it.
    """
    life = commit.life
    parts = [commit.follows, life.serial, life.tick, life.digest, life.condition, life.config]
    parts += [[file.name for file in commit.files], [event.details for event in commit.events]]
    return hashlib.sha256(json.dumps(plain(parts), sort_keys=True).encode()).hexdigest()[:16]


def first_tick(commit: Commit) -> int:
    """The tick that the life had reached before this commit."""
    own = (file for file in commit.files if file.serial == commit.life.serial)
    return min((file.start for file in own if file.kind == "episodes"), default=commit.life.tick)


def can_follow(commit: Commit, life: LifeRecord) -> bool:
    """By ticks alone, for where no fingerprint tells. Commits between the two may be lost."""
    if commit.life.serial > life.serial + 1:
        return first_tick(commit) >= life.tick
    return first_tick(commit) == life.tick


def ends_in(commit: Commit, life: LifeRecord) -> bool:
    """Whether this row of the catalogue can be the one that the commit left."""
    made = commit.life
    return (made.serial, made.tick, made.digest) == (life.serial, life.tick, life.digest)
