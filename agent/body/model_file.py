"""A user's MJCF, frozen with all that it includes so that a life never needs the file again."""

import io
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import mujoco
from PIL import Image

from uema.agent.body.scenes import Scene

MAX_BYTES = 256 * 2**20
MAX_MOTORS = 512
_MODEL = "model.xml"
#: Ray-cast eyes see a texture's mean colour, and MIMo's own take a gigabyte when loaded. So each
#: is kept whole, and loaded from a thumbnail with this suffix and this many pixels to a face.
_THUMBNAIL, _FACE_PIXELS = ".thumbnail", 16


def freeze(path: Path) -> bytes:
    """A zip of one MJCF and its assets. Text, unlike a compiled model, outlives MuJoCo versions."""
    if not path.is_file():
        raise ValueError(f"no body file {str(path)!r}; give `mimo` or the path of an MJCF file")
    _refuse_if_large(path, path.stat().st_size)
    try:
        root = _with_includes(path, path.parent, ())
        assets = _gather_assets(root, path.parent)
    except (ElementTree.ParseError, OSError) as error:
        raise ValueError(f"cannot read the body file {str(path)!r}: {error}") from error
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name, content in {_MODEL: ElementTree.tostring(root), **assets}.items():
            files.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    thaw(archive.getvalue())
    return archive.getvalue()


def thaw(frozen: bytes, with_textures: bool = False) -> Scene:
    with zipfile.ZipFile(io.BytesIO(frozen)) as files:
        names = files.namelist()
        assets = {
            name.removesuffix(_THUMBNAIL): files.read(name)
            for name in names
            if (not name.endswith(_THUMBNAIL) if with_textures else name + _THUMBNAIL not in names)
        }
    try:
        model = mujoco.MjModel.from_xml_string(assets.pop(_MODEL).decode(), assets)
    except ValueError as error:
        raise ValueError(f"MuJoCo refuses the body: {' '.join(str(error).split())}") from error
    if not 0 < model.nu <= MAX_MOTORS:
        raise ValueError(f"a body needs 1 to {MAX_MOTORS} actuators, and this one has {model.nu}")
    return Scene(model, (model.key_qpos[0] if model.nkey else model.qpos0).copy())


def _refuse_if_large(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{str(path)!r} takes the body past the limit of {MAX_BYTES >> 20} MB")


def _with_includes(path: Path, home: Path, outer: tuple[Path, ...]) -> ElementTree.Element:
    """Parse a file and splice in what it includes. Each element remembers its own folder."""
    if path.resolve() in outer:
        raise ValueError(f"the body file {str(path)!r} includes itself")
    _refuse_if_large(path, path.stat().st_size)
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tail, element.text = None, str(path.parent)
    for parent in list(root.iter()):
        children: list[ElementTree.Element] = []
        for child in parent:
            if child.tag == "include":
                included = _find(child.get("file", ""), home, path.parent)
                children.extend(_with_includes(included, home, (*outer, path.resolve())))
            else:
                children.append(child)
        parent[:] = children
    return root


def _find(name: str, *folders: Path) -> Path:
    """MuJoCo looks beside the main file first, and then beside the file that names it."""
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    raise ValueError(f"the body needs the file {name!r}, which is not in {str(folders[0])!r}")


def _gather_assets(root: ElementTree.Element, home: Path) -> dict[str, bytes]:
    """Read every file that the model names, and point the model at flat, unique names."""
    folders: dict[str, str] = {}
    for compiler in root.iter("compiler"):
        for key in ("assetdir", "meshdir", "texturedir", "strippath"):
            if key in compiler.attrib:
                folders[key] = compiler.attrib.pop(key)
    assets: dict[str, bytes] = {}
    for element in root.iter():
        own_folder, element.text = Path(element.text or home), None
        for key in [key for key, name in element.items() if key.startswith("file") and name]:
            name = Path(element.attrib[key])
            if element.tag == "model":
                inner = _with_includes(_find(str(name), home, own_folder), home, ())
                stem = f"{len(assets)}_"
                assets |= _prefixed(inner, _gather_assets(inner, home / name.parent), stem)
                element.set(key, f"{stem}{_MODEL}")
                assets[f"{stem}{_MODEL}"] = ElementTree.tostring(inner)
                continue
            kind = "texturedir" if element.tag == "texture" else "meshdir"
            folder = home / folders.get(kind, folders.get("assetdir", ""))
            stripped = folders.get("strippath") == "true"
            source = _find(name.name if stripped else str(name), folder, own_folder)
            _refuse_if_large(source, source.stat().st_size + sum(map(len, assets.values())))
            if key == "file" and element.tag in ("mesh", "texture", "hfield", "skin"):
                element.attrib.setdefault("name", name.stem)
            element.set(key, f"{len(assets)}{name.suffix}")
            assets[element.attrib[key]] = source.read_bytes()
            if element.tag == "texture" and name.suffix.lower() == ".png":
                grid = element.get("gridsize", "1 1")
                assets[element.attrib[key] + _THUMBNAIL] = _thumbnail(source, grid)
    return assets


def _thumbnail(source: Path, grid: str) -> bytes:
    rows, columns = (_FACE_PIXELS * int(count) for count in grid.split())
    small = io.BytesIO()
    with Image.open(source) as image:
        image.convert("RGBA").resize((columns, rows), Image.Resampling.BOX).save(small, "PNG")
    return small.getvalue()


def _prefixed(root: ElementTree.Element, assets: dict[str, bytes], stem: str) -> dict[str, bytes]:
    for element in root.iter():
        for key, name in element.items():
            if key.startswith("file") and name in assets:
                element.set(key, stem + name)
    return {stem + name: content for name, content in assets.items()}
