"""Writes a body in its scene as plain MJCF: from settings, or from a life at some tick."""

import io
import posixpath
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from uema.lifecycle import outputs
from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import birth, loader
from uema.lifecycle.lives.restore import OnProgress, restored, stored_model
from uema.storage.lineage import Lineage

_MODEL = "model.xml"


def at_birth(changes: configuration.Changes) -> bytes:
    """The archive of the world that a life with those settings is born into."""
    changes, path = birth.split_off_model(changes)
    config = configuration.config_at_birth(changes)
    return loader.plain_archive(config, loader.freeze(path) if path else None)


def of_life(lineage: Lineage, on_progress: OnProgress | None = None) -> bytes:
    with restored(lineage, on_progress) as found:
        return loader.plain_archive(found.life.config, stored_model(lineage), found.life.organism)


def check(path: Path) -> None:
    """People edit these files, so not even an earlier one is replaced."""
    if path.suffix not in (".xml", ".mjz"):
        raise InputError(f"{path}: the name must end in .xml or .mjz")
    outputs.check_new(path)
    if path.suffix == ".xml":
        outputs.check_new(_asset_folder(path))


def write(path: Path, archive: bytes) -> list[Path]:
    """Returns what it wrote. An `.xml` has its textures and meshes in a folder beside it."""
    with ZipFile(io.BytesIO(archive)) as files, outputs.appearing(path) as place:
        assets = [name for name in files.namelist() if name != _MODEL]
        if path.suffix == ".mjz" or not assets:
            place.write_bytes(archive if path.suffix == ".mjz" else files.read(_MODEL))
            return [path]
        folder = _asset_folder(path)
        place.write_bytes(_with_assets_in(folder.name, files.read(_MODEL)))
        with outputs.appearing(folder) as new_folder:
            files.extractall(new_folder, assets)
    return [path, folder]


def _asset_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_assets")


def _with_assets_in(folder: str, model: bytes) -> bytes:
    root = ElementTree.fromstring(model)
    if (compiler := root.find("compiler")) is None:
        root.insert(0, compiler := ElementTree.Element("compiler"))
    for kind in ("meshdir", "texturedir"):
        compiler.set(kind, posixpath.join(folder, compiler.get(kind, "")))
    return bytes(ElementTree.tostring(root, "utf-8") + b"\n")
