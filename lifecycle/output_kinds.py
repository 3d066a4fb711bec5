"""The kinds of file that commands write, and how each is known by its content.

Tables, documents and reports are known by their structure. Pictures and films carry their kind's
`mark` in their metadata. Those of release 0.1.0 have none, and are known by their layout.
"""

import csv
import io
import json
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

COHORT_COLUMNS = ("study", "arm", "seed", "life", "outcome", "tick", "figure", "value")
EXPERIMENT_COLUMNS = ("experiment", "seed", "life", "outcome", "figure", "value")

_END_BYTES, _DOCUMENT_BYTES = 2**20, 2**26
_PNG = b"\x89PNG\r\n\x1a\n"


@dataclass(frozen=True)
class Kind:
    """One command's kind of output."""

    name: str
    #: Any name will do if there are none.
    suffixes: tuple[str, ...]
    has_structure: Callable[[Path], bool]
    is_marked: bool = False

    @property
    def mark(self) -> str:
        return f"uema-agent output: {self.name}"

    def recognises(self, path: Path) -> bool:
        if self.is_marked and any(self.mark.encode() in end(path) for end in (_head, _tail)):
            return True
        return self.has_structure(path)


def _head(path: Path, size: int = _END_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _END_BYTES))
        return file.read()


def _first_rows(path: Path) -> tuple[list[str], list[str]]:
    rows = csv.reader(io.StringIO(_head(path).decode("utf-8-sig", "replace"), newline=""))
    try:
        return next(rows, []), next(rows, [])
    except csv.Error:
        return [], []


def _has_keys(path: Path, *keys: str) -> bool:
    try:
        document = json.loads(_head(path, _DOCUMENT_BYTES))
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and document.keys() >= set(keys)


def _png_size(path: Path) -> tuple[int, int]:
    head = _head(path, 24)
    return struct.unpack(">II", head[16:]) if head.startswith(_PNG) and len(head) == 24 else (0, 0)


def _is_history(path: Path) -> bool:
    header, first = _first_rows(path)
    if not first:
        return header == ["tick", "kind"]
    starts = (["tick", "kind", "life"], ["tick", "kind", "metric", "value"])
    return any(header[: len(start)] == start for start in starts)


def _is_comparison(path: Path) -> bool:
    header, first = _first_rows(path)
    if len(header) == len(first) > 2 and (header[0], first[0]) == ("", "tick"):
        return first[1].isdecimal() and first[2].isdecimal()
    return _has_keys(path, "lives", "parted", "settings", "figures", "replicates")


def _is_verdict(path: Path) -> bool:
    return _has_keys(path, "experiment", "verdict", "controls", "smallest", "without_effect")


def _is_unmarked_figure(path: Path) -> bool:
    """Matplotlib's, 5.5 inches wide, and beside its verdict."""
    verdict, head = path.with_suffix(".json"), _head(path)
    has_width = _png_size(path)[0] == 1650 or b"/MediaBox [ 0 0 396 " in head
    return has_width and b"Matplotlib" in head and verdict.is_file() and _is_verdict(verdict)


def _is_unmarked_sheet(path: Path, rows: int, captions: int) -> bool:
    """A margin of 110 pixels, and cells of 99."""
    width, height = _png_size(path)
    return height == captions + 99 * rows and width > 110 and (width - 110) % 99 == 0


def _is_unmarked_film(path: Path) -> bool:
    """A view of 8 by 5, with a column of three square panels beside it."""
    head = _head(path, 10)
    if head.startswith(b"GIF8") and len(head) == 10:
        width, height = struct.unpack("<HH", head[6:])
    elif head[4:8] == b"ftyp" and (
        entry := re.search(rb"(?s)stsd.{12}avc1.{24}(.{4})", _tail(path))
    ):
        width, height = struct.unpack(">HH", entry[1])
    else:
        return False
    return bool(height % 6 == 0 and width == height * 8 // 5 // 2 * 2 + height // 3)


def _is_report(path: Path) -> bool:
    head = _head(path)
    return b"uema-agent" in head and b"<script>window.REPORT = {" in head


COHORT_TABLE = Kind("cohort table", (), lambda path: _first_rows(path)[0] == list(COHORT_COLUMNS))
EXPERIMENT_TABLE = Kind(
    "table of an experiment", (".csv",), lambda path: _first_rows(path)[0] == [*EXPERIMENT_COLUMNS]
)
VERDICT = Kind("verdict", (".json",), _is_verdict)
VERDICT_FIGURE = Kind("figure of a verdict", (".pdf", ".png"), _is_unmarked_figure, True)
COMPARISON = Kind("comparison", (".csv", ".json"), _is_comparison)
HISTORY = Kind("history table", (".csv",), _is_history)
SLOTS_PICTURE = Kind("picture of slots", (".png",), lambda p: _is_unmarked_sheet(p, 5, 0), True)
DREAM_PICTURE = Kind("picture of a dream", (".png",), lambda p: _is_unmarked_sheet(p, 3, 18), True)
REPORT = Kind("report", (".html", ".htm"), _is_report)
FILM = Kind("film", (".mp4", ".gif"), _is_unmarked_film, True)
