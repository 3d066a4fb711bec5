"""Has MuJoCo read a body file and archive it: `python -m` this, with the file and the archive.

It is a process of its own, since MuJoCo can be neither interrupted nor timed out while it reads.
A refusal is written to standard output, with exit status 2.
"""

import codecs
import os
import re
import signal
import sys
from dataclasses import replace
from pathlib import Path

import mujoco

from uema.agent.body.model_archive import MODEL, Archive, compiled, differences

MAX_BYTES = 256 * 2**20
MAX_COUNTS = {"bodies": 2_000, "joints": 2_000, "geoms": 20_000, "keys": 10_000}
MAX_FREE_JOINTS = 256
#: Seconds of processor time, so that a busy machine refuses no more than an idle one.
PARSE_SECONDS, COMPILE_SECONDS = 4, 120
REFUSED = 2
#: The signals that end the process when each of those times is up.
PARSE_TIMEOUT, COMPILE_TIMEOUT = signal.SIGPROF, signal.SIGVTALRM
#: Fields that thumbnails and recoded names change.
_NOT_PHYSICS = ("tex_", "name")
#: Fields that are ill-conditioned, so that rounding the file's numbers may change them at will.
_DERIVED = ("body_iquat", "bvh_", "body_simple", "dof_simplenum", "body_same", "geom_same")


def read(path: Path, scratch: Path) -> Archive:
    """`scratch` is a file that may be written over, with the suffix `.mjz`."""
    _refuse_if_large(path.stat().st_size)
    signal.setitimer(signal.ITIMER_PROF, PARSE_SECONDS)
    spec = _parsed(path)
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.setitimer(signal.ITIMER_VIRTUAL, COMPILE_SECONDS)
    _check_sizes(spec, path)
    model, warnings = compiled(spec)
    try:
        # As written, every number is saved exactly.
        spec.compiler.savecompiled = False
        archive = _archived(spec, model, path, scratch, 1e-9, ())
    except (ValueError, mujoco.FatalError):
        # An attached model with compiler settings of its own can only be saved as compiled.
        spec.compiler.savecompiled = spec.compiler.saveinertial = True
        archive = _archived(spec, compiled(spec)[0], path, scratch, 1e-3, _DERIVED)
    return replace(archive, warnings=warnings)


def _parsed(path: Path) -> mujoco.MjSpec:
    text = path.read_bytes()
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError("it is UTF-16, which MuJoCo does not read; save it as UTF-8")
    if path.suffix == ".mjb":
        raise ValueError("a compiled model opens in one version of MuJoCo only; give its MJCF")
    if path.suffix in (".xml", ".urdf", ".mjz", ".zip"):
        return mujoco.MjSpec.from_file(str(path))
    # `from_file` knows a format by its suffix alone.
    os.chdir(path.parent)
    return mujoco.MjSpec.from_string(text)


def _check_sizes(spec: mujoco.MjSpec, path: Path) -> None:
    counts = {kind: len(getattr(spec, kind)) for kind in MAX_COUNTS}
    counts["keys"] = max(counts["keys"], spec.nkey)
    counts["free joints"] = sum(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints)
    for kind, most in (MAX_COUNTS | {"free joints": MAX_FREE_JOINTS}).items():
        if counts[kind] > most:
            raise ValueError(f"it has {counts[kind]:,} {kind}, and the limit is {most:,}")
    cube = {mujoco.mjtTexture.mjTEXTURE_2D: 1}
    size = sum(3 * t.width * max(t.height, cube.get(t.type, 6 * t.width)) for t in spec.textures)
    size += sum(4 * hfield.nrow * hfield.ncol for hfield in spec.hfields)
    user_numbers = max(getattr(spec, name) for name in dir(spec) if name.startswith("nuser_"))
    size += 8 * (spec.nuserdata + user_numbers * sum(counts.values()))
    if path.suffix == ".xml":
        files = map(Path, mujoco.mju_getXMLDependencies(str(path)))
        size += sum(file.stat().st_size for file in files if file.is_file())
    _refuse_if_large(size)


def _refuse_if_large(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"with its assets it is past the limit of {MAX_BYTES >> 20} MB")


def _archived(
    spec: mujoco.MjSpec,
    model: mujoco.MjModel,
    path: Path,
    scratch: Path,
    tolerance: float,
    ignored: tuple[str, ...],
) -> Archive:
    """Raises ValueError unless the archive compiles to the same model."""
    spec.encode(str(scratch))
    files = Archive.unzipped(scratch.read_bytes()).files
    _refuse_if_large(sum(map(len, files.values())))
    archive = Archive(files | {MODEL: as_text(files[MODEL]).encode()})
    archive = archive.without_paths(path).with_thumbnails()
    # From here no relative path finds a file that the archive lacks.
    here = Path.cwd()
    os.chdir(scratch.parent)
    try:
        copy = compiled(archive.spec())[0]
    finally:
        os.chdir(here)
    for name in differences(model, copy, tolerance):
        if not name.startswith(_NOT_PHYSICS + ignored):
            raise ValueError(f"MuJoCo cannot save it as one model: its {name} would change")
    return archive


def as_text(content: bytes) -> str:
    """UTF-8, with any stray byte taken as Windows-1252. MuJoCo passes such bytes through."""
    return re.sub(
        "[\udc80-\udcff]",
        lambda stray: stray[0].encode(errors="surrogateescape").decode("cp1252", "replace"),
        content.decode(errors="surrogateescape"),
    )


def main(path: Path, output: Path) -> int:
    # MuJoCo would print its warnings and write them to a file. The compiler repeats them.
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        output.write_bytes(read(path, output).zipped())
    except (ValueError, OSError, MemoryError, mujoco.FatalError) as error:
        cause = error.object if isinstance(error, UnicodeDecodeError) else os.fsencode(str(error))
        sys.stdout.buffer.write(cause)
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
