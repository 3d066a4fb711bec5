"""The copies of images and meshes that this process holds, by content.

A setting names a copy by a reference, `NAME#DIGEST`, which says nothing of where the file lay.
A copy holds only pixels or triangles, since the rest of a file often does.
"""

import hashlib
import io
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uema.agent.common.readings import Array

MAX_FILE_BYTES = 64 * 2**20
SUFFIX = ".npy"
_DIGITS = 16
_REFERENCE = re.compile(rf"([^/]*)#([0-9a-f]{{{_DIGITS}}})")

_held: dict[str, bytes] = {}


def name_in(text: str) -> str | None:
    """The file's name, if the text is a reference."""
    return found[1] if (found := _REFERENCE.fullmatch(text)) else None


def path_in(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises for `~old.png`)


def reference_to(kind: str, text: str) -> str:
    """Reads the `image` or `mesh` at that path, and holds a copy. A reference stays as it is."""
    if name_in(text) is not None:
        return text
    path = path_in(text)
    try:
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "no such file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is past the limit of {MAX_FILE_BYTES >> 20} MB")
        digest = _copied(kind, path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot read the {kind} {str(path)!r}: {cause}") from None
    return f"{path.name}#{digest}"


def hold(content: bytes) -> str:
    digest = hashlib.sha256(content).hexdigest()[:_DIGITS]
    _held[digest] = content
    return digest


def held_for(settings: object) -> list[bytes]:
    """The copies that are referred to anywhere in these settings, or in changes of them."""
    text = repr(settings) if _held else ""
    return [content for digest, content in list(_held.items()) if f"#{digest}" in text]


def array_of(reference: str) -> "Array":
    import numpy as np

    if (content := _held.get(reference[-_DIGITS:])) is None:
        raise ValueError(f"{reference!r} is another life's copy of a file; give the file itself")
    array: Array = np.load(io.BytesIO(content))
    return array


@lru_cache(maxsize=4)
def _copied(kind: str, content: bytes) -> str:
    import numpy as np

    from uema.agent.toy_files import images, meshes

    array = images.pixels(content) if kind == "image" else meshes.triangles(content)
    np.save(copy := io.BytesIO(), np.ascontiguousarray(array))
    return hold(copy.getvalue())
