"""The docs' table of arrays, from the columns' own descriptions."""

from uema.lifecycle.lives.descriptions import BUILT_IN
from uema.storage.recording import CHECKSUM, CHECKSUM_COLUMN

ARRAY_HEADER = ["Array", "Axes after `tick`", "Units", "Meaning"]


def array_rows():
    rows = []
    for name, column in BUILT_IN.items():
        codes = ", ".join(f"{code} {word}" for code, word in enumerate(column.meanings))
        meaning = column.description + (f". Codes: {codes}" if codes else "")
        unit = "" if column.unit == "1" else column.unit
        rows.append([f"`{name}`", ", ".join(f"`{axis}`" for axis in column.axes), unit, meaning])
    return [*rows, [f"`{CHECKSUM}`", "", "", CHECKSUM_COLUMN.description]]
