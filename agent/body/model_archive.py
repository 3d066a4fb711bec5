"""The stored form of a body file: a zip of one MJCF and its assets.

Text, unlike a compiled model, outlives MuJoCo versions.
"""

import io
import posixpath
import re
import warnings
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from xml.sax.saxutils import escape

import mujoco
import numpy as np
from PIL import Image

MODEL = "model.xml"
#: Holds the version of the rules that the body is read by. Release 0.1.0 wrote none.
_VERSION_FILE, VERSION = "uema-version", 3
_WARNINGS_FILE = "uema-warnings"
#: MIMo's own textures take a gigabyte when loaded. So each is kept whole, and ray-cast eyes see a
#: thumbnail with this suffix, and at most this many pixels to a cube's face or to a 2D texture.
_THUMBNAIL, _FACE_PIXELS, _2D_PIXELS = ".thumbnail", 256, 512


@dataclass(frozen=True)
class Archive:
    """`files` holds `MODEL`, the assets and the thumbnails, by name."""

    files: dict[str, bytes]
    version: int = VERSION
    #: What MuJoCo warned of in the original files, one line each.
    warnings: tuple[str, ...] = ()

    @classmethod
    def unzipped(cls, frozen: bytes) -> Self:
        with zipfile.ZipFile(io.BytesIO(frozen)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        version = int(files.pop(_VERSION_FILE, 1))
        if version > VERSION:
            raise ValueError("the body was stored by a later release of uema-agent; upgrade it")
        warned = tuple(files.pop(_WARNINGS_FILE, b"").decode().splitlines())
        return cls(files, version, warned)

    def zipped(self) -> bytes:
        notes = {_VERSION_FILE: str(self.version), _WARNINGS_FILE: "\n".join(self.warnings)}
        frozen, files = io.BytesIO(), self.files | {k: text.encode() for k, text in notes.items()}
        with zipfile.ZipFile(frozen, "w") as archive:
            for name, content in sorted(files.items()):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return frozen.getvalue()

    def spec(self, with_textures: bool = False) -> mujoco.MjSpec:
        assets = {
            name: content if with_textures else self.files.get(name + _THUMBNAIL, content)
            for name, content in self.files.items()
            if not name.endswith(_THUMBNAIL)
        }
        return mujoco.MjSpec.from_string(assets.pop(MODEL).decode(), assets=assets)

    def without_paths(self, source: Path) -> Self:
        """MuJoCo names some assets by their whole path, which would tell whoever is given the
        life where `source` lay, and so whose it was."""
        files = self.files
        for number, folder in enumerate(source.parents[:-1]):
            path, alias = folder.relative_to(folder.anchor).as_posix(), f"folder-{number}"
            named = rf'((?:file\w*|dir)="){re.escape(escape(path))}(?=[/"])'
            text = re.sub(named, rf"\1{alias}", files[MODEL].decode())
            files = {
                re.sub(f"^{re.escape(path)}/", f"{alias}/", name): content
                for name, content in (files | {MODEL: text.encode()}).items()
            }
        return replace(self, files=files)

    def whole_textures(self) -> set[bytes]:
        return {content for name, content in self.files.items() if name + _THUMBNAIL in self.files}

    def with_thumbnails_of(self, other: Self) -> Self:
        """For the textures that both have, since releases differ in their thumbnails."""
        theirs = {
            other.files[name.removesuffix(_THUMBNAIL)]: content
            for name, content in other.files.items()
            if name.endswith(_THUMBNAIL)
        }
        same = {name + _THUMBNAIL: theirs[c] for name, c in self.files.items() if c in theirs}
        return replace(self, files=self.files | same)

    def with_thumbnails(self) -> Self:
        spec = self.spec()
        grids: dict[str, set[tuple[int, ...]]] = {}
        for texture in spec.textures:
            for file in (texture.file, *texture.cubefiles):
                name = posixpath.normpath(posixpath.join(spec.texturedir, file))
                if name in self.files and name.lower().endswith(".png"):
                    is_2d = texture.type == mujoco.mjtTexture.mjTEXTURE_2D
                    most = _2D_PIXELS if is_2d else _FACE_PIXELS
                    grids.setdefault(name, set()).add((*texture.gridsize, most))
        # One thumbnail cannot stand for two layouts, or for a height field.
        heights = {posixpath.basename(hfield.file) for hfield in spec.hfields}
        thumbnails = {
            name + _THUMBNAIL: _thumbnail(self.files[name], *max(uses))
            for name, uses in grids.items()
            if len({use[:2] for use in uses}) == 1 and posixpath.basename(name) not in heights
        }
        return replace(self, files=self.files | thumbnails)


def compiled(spec: mujoco.MjSpec) -> tuple[mujoco.MjModel, tuple[str, ...]]:
    """The model, and what the compiler warned of."""
    # A cached mesh brings the hull that another model needed, so equal files would differ.
    mujoco.mj_clearCache(mujoco.mj_getCache())
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = spec.compile()
    return model, tuple(" ".join(str(warning.message).split()) for warning in caught)


def differences(one: mujoco.MjModel, other: mujoco.MjModel, tolerance: float = 0) -> list[str]:
    """The arrays in which two models differ, and `opt`, apart from where their files lay."""
    found = [] if one.opt == other.opt else ["opt"]
    for name in dir(one):
        if name.startswith("_") or name.endswith("pathadr"):
            continue
        if isinstance(a := getattr(one, name), np.ndarray):
            b = getattr(other, name)
            if a.shape != b.shape or not np.allclose(a, b, tolerance, tolerance, equal_nan=True):
                found.append(name)
    return found


def _thumbnail(png: bytes, rows: int, columns: int, most: int) -> bytes:
    small = io.BytesIO()
    with Image.open(io.BytesIO(png)) as image:
        size = (min(most * columns, image.width), min(most * rows, image.height))
        image.convert("RGBA").resize(size, Image.Resampling.BOX).save(small, "PNG")
    return small.getvalue()
