"""A user's MJCF, frozen with all that it includes so that a life never needs the file again."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco

from uema.agent.body import model_reader
from uema.agent.body.file_toys import with_toys
from uema.agent.body.model_archive import Archive, compiled, differences
from uema.agent.body.mujoco_warnings import WarningsTo
from uema.agent.body.scenes import Scene
from uema.agent.scene_settings import SceneSettings

MAX_MOTORS = 512
#: Seconds. A tick cannot be interrupted, and this makes one 5,000 steps.
LEAST_TIMESTEP = 1e-5
_TIMEOUTS = {
    -model_reader.PARSE_TIMEOUT: (
        f"MuJoCo takes more than the limit of {model_reader.PARSE_SECONDS} s to parse it; a body "
        f"file may have {model_reader.MAX_COUNTS['bodies']:,} bodies, so look at the counts of its "
        "<replicate> and <flexcomp>"
    ),
    -model_reader.COMPILE_TIMEOUT: (
        f"MuJoCo takes more than the limit of {model_reader.COMPILE_SECONDS} s to compile it"
    ),
}


def freeze(path: Path) -> bytes:
    """The file's archive. Raises ValueError if no life can be born in it."""
    frozen = _read(path)
    model = thaw(frozen).model
    if model.nflex:
        name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, 0) or "0"
        raise ValueError(
            f"the flex {name!r} is not supported, since eyes and skin sense only geoms; "
            "take out <flexcomp> and <flex>, or make it of rigid bodies"
        )
    if not model.nout and path.suffix.lower() == ".urdf":
        raise ValueError(
            f"{path.name} is a URDF, which has no actuators; give an MJCF file that adds them: "
            f'<mujoco><asset><model name="robot" file="{path.name}"/></asset><worldbody>'
            '<attach model="robot" prefix="robot/"/></worldbody>'
            '<actuator><motor joint="robot/JOINT"/></actuator></mujoco>'
        )
    if not 0 < model.nout <= MAX_MOTORS:
        raise ValueError(f"a body needs 1 to {MAX_MOTORS} actuators, and this one has {model.nout}")
    if not model.opt.timestep >= LEAST_TIMESTEP:
        raise ValueError(
            f"the body's timestep is {model.opt.timestep:g} s, and the least is {LEAST_TIMESTEP:g}"
        )
    return frozen


def thaw(frozen: bytes, with_textures: bool = False, toys: SceneSettings | None = None) -> Scene:
    archive = Archive.unzipped(frozen)
    try:
        # The compiler repeats what the parser warns of.
        with WarningsTo(lambda message: None):
            spec = archive.spec(with_textures)
            model, warnings = compiled(spec)
    except ValueError as error:
        raise ValueError(f"MuJoCo refuses the body: {_one_line(str(error))}") from error
    given = [name for key in spec.keys[:1] for name in ("ctrl", "act") if len(getattr(key, name))]
    scene = Scene(
        model,
        (model.key_qpos[0] if model.nkey else model.qpos0).copy(),
        lambda _months: thaw(frozen, with_textures, toys),
        version=archive.version,
        from_file=True,
        keyframe_gives=tuple(given),
        warnings=tuple(dict.fromkeys(archive.warnings + warnings)),
    )
    return with_toys(scene, spec, toys) if toys and toys.added_toys else scene


def is_same_body(body: Path | bytes, stored: bytes) -> bool:
    """Whether a file, or a stored model, compiles to the same model as `stored` does."""
    frozen = _read(body) if isinstance(body, Path) else body
    if frozen == stored:
        return True
    given, kept = Archive.unzipped(frozen), Archive.unzipped(stored)
    one, other = thaw(given.with_thumbnails_of(kept).zipped()).model, thaw(stored).model
    textures = [each.whole_textures() for each in (given, kept)]
    return one.names == other.names and textures[0] == textures[1] and not differences(one, other)


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError(f"no body file {str(path)!r}; give `mimo` or the path of an MJCF file")
    with TemporaryDirectory() as folder:
        output = Path(folder) / "body.mjz"
        command = [sys.executable, "-P", "-m", model_reader.__name__]
        reader = subprocess.run(
            [*command, path.absolute(), output], stdin=subprocess.DEVNULL, capture_output=True
        )
        if not (status := reader.returncode):
            return output.read_bytes()
    if status == model_reader.REFUSED:
        cause = model_reader.as_text(reader.stdout)
    elif status < 0:
        crash = f"MuJoCo ended with signal {-status}; does the model attach itself?"
        cause = _TIMEOUTS.get(status, crash)
    else:
        cause = model_reader.as_text(reader.stderr).strip().rpartition("\n")[2]
    raise ValueError(f"cannot read the body file {str(path)!r}: {_one_line(cause)}")


def _one_line(message: str) -> str:
    return " ".join(message.split())
