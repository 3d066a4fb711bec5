"""Reads a mesh file: OBJ, or STL in either of its forms."""

import numpy as np

from uema.agent.common.readings import Array

MAX_TRIANGLES = 50_000
#: The least thickness, as a share of the length, of a mesh that MuJoCo can give a mass to.
_THINNEST = 1e-3
_STL_HEADER = 84
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_Rows = list[list[float]]


def triangles(content: bytes) -> Array:
    """(triangle, 3, 3) corners, or (triangle, 3, 5) with their places in an image, from its top
    left. The mesh is centred, and reaches from -1 to 1 along its longest axis."""
    count = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    # The header of a binary STL may begin as a text one does, so only the length tells.
    if count and _STL_HEADER + count * _STL_TRIANGLE.itemsize <= len(content):
        _refuse_many(count)
        corners = np.frombuffer(content, _STL_TRIANGLE, count, _STL_HEADER)["corners"].astype(float)
    else:
        corners = _from_text(content.decode("utf-8-sig", "replace"))
    if not np.isfinite(corners).all():
        raise ValueError("it has a number that is not finite")
    places = corners[..., :3]
    low, high = places.min((0, 1)), places.max((0, 1))
    places -= (low + high) / 2
    places /= (high - low).max() / 2 or 1
    corners = corners[np.cross(*(places[:, 1:] - places[:, :1]).swapaxes(0, 1)).any(1)]
    points = corners[..., :3].reshape(-1, 3)
    if len(corners) < 2 or np.linalg.eigvalsh(np.cov(points.T))[0] < _THINNEST**2:
        raise ValueError('it has no thickness; for a card, use shape = "flat"')
    return corners.astype(np.float32)


def _from_text(text: str) -> Array:
    vertices: _Rows = []
    in_image: _Rows = []
    corners: _Rows = []
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\\\n", " ").splitlines(), 1):
        kind, *words = line.partition("#")[0].lower().split() or [""]
        try:
            if kind in ("v", "vertex"):
                x, y, z = map(float, words[:3])
                (vertices if kind == "v" else corners).append([x, y, z])
            elif kind == "vt":
                in_image.append([float(words[0]), 1 - float(words[1] if words[1:] else 0)])
            elif kind == "f":
                first, second, third, *rest = (_corner(w, vertices, in_image) for w in words)
                for pair in zip((second, third, *rest), (third, *rest), strict=False):
                    corners += [first, *pair]
        except ValueError:
            raise ValueError(f"line {number} is not understood: {line.strip()[:60]!r}") from None
        except IndexError:
            raise ValueError(f"line {number} names what no line before it gives") from None
        _refuse_many(len(corners) // 3)
    if not corners or len(corners) % 3:
        raise ValueError("it is no whole OBJ or STL mesh; save it as one, in UTF-8 if it is text")
    width = min(map(len, corners))
    return np.array([corner[:width] for corner in corners]).reshape(-1, 3, width)


def _corner(word: str, vertices: _Rows, in_image: _Rows) -> list[float]:
    """An OBJ counts from 1, or back from -1."""
    vertex, place, *_ = f"{word}/".split("/")
    corner = []
    for rows, index in [(vertices, int(vertex)), *([(in_image, int(place))] if place else [])]:
        corner += rows[index - (index > 0) if index else len(rows)]
    return corner


def _refuse_many(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise ValueError(f"it is past the limit of {MAX_TRIANGLES:,} triangles; decimate it")
