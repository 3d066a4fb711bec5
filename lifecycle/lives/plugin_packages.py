"""What is installed of a plug-in, found without importing it, and which one raised an error."""

import hashlib
import sys
import traceback
from collections.abc import Iterator
from functools import lru_cache
from importlib import machinery, metadata, util
from pathlib import Path
from types import FrameType, ModuleType
from weakref import WeakKeyDictionary

from uema.agent import plugins
from uema.agent.plugins import Seam
from uema.storage.records import Json

_CODE_SUFFIXES = (".py", ".so")
#: An edit does not reach a module that is already imported, so its digest is kept.
_imported_sources: WeakKeyDictionary[ModuleType, str] = WeakKeyDictionary()


def record(seam: Seam, name: str) -> Json | None:
    """Its name, kind, package, version and `source`, a hash of its code. None if it is missing."""
    entries = plugins.entries(seam, name)
    return record_of(seam, entries[0]) if entries else None


def record_of(seam: Seam, entry: metadata.EntryPoint) -> Json:
    package = {"package": entry.dist.name, "version": entry.dist.version} if entry.dist else {}
    return unknown_record(seam, entry.name) | package | {"source": _source(entry)}


def unknown_record(seam: Seam, name: str) -> Json:
    return {"name": name, "kind": seam.kind, "package": None, "version": None, "source": None}


def title(record: Json) -> str:
    """Such as "the drive 'curiosity' (uema-curiosity 1.0)"."""
    package = f" ({record['package']} {record['version']})" if record["package"] else ""
    return f"the {record['kind']} {record['name']!r}{package}"


def release(record: Json | None) -> str:
    """Equal for two records of a plug-in unless it has changed."""
    if record is None:
        return "not installed"
    return f"{record['package']} {record['version']} (source {record['source']})"


def explained(error: BaseException) -> str:
    """The error's message, or what `blame` says if a plug-in raised it."""
    return blame(error) or str(error)


def blame(error: BaseException) -> str | None:
    """One line on the plug-in whose code raised the error or its cause, if there is one."""
    imported = [
        (seam, entry)
        for seam in plugins.SEAMS
        for entry in plugins.installed(seam)
        if entry.name not in seam.built_in and entry.module in sys.modules
    ]
    while imported:
        frames = list(traceback.walk_tb(error.__traceback__))[::-1]
        files = {entry: _code_files(entry) for _, entry in imported}
        for frame, line in frames:
            path = Path(frame.f_code.co_filename)
            if suspects := [(seam, entry) for seam, entry in imported if path in files[entry]]:
                # One package may hold several plug-ins, and the innermost call tells which it was.
                called = (s for each, _ in frames for s in suspects if _runs_in(each, s[1]))
                suspects = [first] if (first := next(called, None)) else suspects
                who = " or ".join(title(record_of(*suspect)) for suspect in suspects)
                where = f"{path}, line {line}, in {frame.f_code.co_name}"
                return f"{who} raised {type(error).__name__}: {error} (at {where})"
        if error.__cause__ is None:
            break
        error = error.__cause__
    return None


def _runs_in(frame: FrameType, entry: metadata.EntryPoint) -> bool:
    plugin = getattr(sys.modules[entry.module], entry.attr or "", None)
    measure = getattr(getattr(plugin, "measure", None), "__code__", None)
    return type(frame.f_locals.get("self")) is plugin or frame.f_code is measure


def _source(entry: metadata.EntryPoint) -> str:
    module = sys.modules.get(entry.module)
    if module and module in _imported_sources:
        return _imported_sources[module]
    digests = sorted(_digest(file, file.stat().st_ctime_ns) for file in _code_files(entry))
    source = hashlib.sha256(b"".join(digests)).hexdigest()[:12]
    if module:
        _imported_sources[module] = source
    return source


@lru_cache(maxsize=4096)
def _digest(file: Path, _changed_at: int) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def _code_files(entry: metadata.EntryPoint) -> set[Path]:
    """Those of the entry point's top-level package, and of the others that came with it."""
    listed = (entry.dist.read_text("top_level.txt") or "").split() if entry.dist else []
    top, *inner = entry.module.split(".")
    files = {file for name in {top, *listed} for file in _files_of(name, inner * (name == top))}
    return {file for file in files if file.suffix in _CODE_SUFFIXES and file.is_file()}


def _files_of(name: str, inner: list[str]) -> Iterator[Path]:
    spec = util.find_spec(name) if name.isidentifier() else None
    # A namespace package is shared with other distributions.
    while spec and spec.origin is None and inner:
        folders = list(spec.submodule_search_locations or ())
        spec = machinery.PathFinder.find_spec(inner.pop(0), folders)
    if spec and spec.origin:
        yield Path(spec.origin)
        for folder in spec.submodule_search_locations or ():
            yield from Path(folder).rglob("*")
