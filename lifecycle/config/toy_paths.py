"""The paths of toys' images and meshes, wherever they stand in changes of settings."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uema.agent.toy_files import copies
from uema.lifecycle.errors import InputError

_FILE_KEY = re.compile(r"(?:^|\.)scene\.toys\.\d+\.(image|mesh)$")
_SCHEDULED = re.compile(r"schedule\.\d+\.set")
_Table = dict[str, Any]
_Reader = Callable[[_Table], _Table]


def relative_to(folder: Path, changes: _Table, read: _Reader) -> _Table:
    """`read` reads a table of settings, as those in a schedule have not been yet."""

    def placed(_: str, text: str) -> str:
        return text if copies.name_in(text) else str(folder / copies.path_in(text))

    return dict(_mapped(changes, placed, read))


def as_references(changes: _Table) -> _Table:
    """Each file is read now, and a copy of it is held."""
    try:
        return dict(_mapped(changes, copies.reference_to, dict))
    except ValueError as error:
        raise InputError(f"schedule: {error}") from None


def with_copies_of_lost(changes: _Table, configs: list[_Table], read: _Reader) -> _Table:
    """A file that is gone stands for the copy of that name in the stored `configs`."""
    kept: dict[str | None, str] = {}
    _mapped(configs, lambda _, text: kept.setdefault(copies.name_in(text), text), dict)

    def found(_: str, text: str) -> str:
        path = copies.path_in(text)
        return kept[path.name] if path.name in kept and not path.exists() else text

    return dict(_mapped(changes, found, read))


def _mapped(value: Any, change: Callable[[str, str], str], read: _Reader, key: str = "") -> Any:
    if isinstance(value, dict):
        items = (read(value) if _SCHEDULED.fullmatch(key) else value).items()
        return {k: _mapped(v, change, read, f"{key}.{k}".lstrip(".")) for k, v in items}
    if isinstance(value, list):
        return [_mapped(item, change, read, f"{key}.{n}") for n, item in enumerate(value)]
    found = _FILE_KEY.search(key)
    return change(found[1], value) if found and value else value
