"""Puts patterns and images into a model, as MuJoCo's own textures."""

import hashlib
import io
from dataclasses import dataclass
from functools import lru_cache

import mujoco
import numpy as np
from PIL import Image

from uema.agent.body import patterns
from uema.agent.toy_files import copies
from uema.agent.toy_settings import Colour, Toy

#: In the names of these textures, which tells them from those of a body file.
OWN_TEXTURE = "uema-print-"
_CUBE_PIXELS = 256


@dataclass(frozen=True)
class Print:
    """An image over `colour`, or else a pattern of the two colours."""

    colour: Colour
    second_colour: Colour
    pattern: str = ""
    repeats: int = 1
    image: str | None = None
    #: The width over the height of what a pattern is drawn on.
    aspect: float = 1.0
    #: Whether it has patches of shade, as dark as the sides of a solid.
    is_dappled: bool = False


def print_of(toy: Toy, aspect: float) -> Print | None:
    if not (toy.pattern or toy.image):
        return None
    is_light = np.dot(toy.colour, (0.3, 0.6, 0.1)) > 0.45
    second = toy.second_colour or ((0.05, 0.05, 0.05) if is_light else (1, 1, 1))
    return Print(toy.colour, second, toy.pattern or "", toy.repeats, toy.image, aspect)


def add_material(
    spec: mujoco.MjSpec, printed: Print, as_cube: bool, repeat: tuple[float, float] = (1, 1)
) -> str:
    """Returns its name. The texture is a file among the spec's assets, so that it can be saved."""
    texture, content = _png(printed, as_cube)
    if spec.texture(texture) is None:
        kind = mujoco.mjtTexture.mjTEXTURE_CUBE if as_cube else mujoco.mjtTexture.mjTEXTURE_2D
        spec.assets[f"{texture}.png"] = content
        spec.add_texture(name=texture, type=kind, file=f"{texture}.png")
    name = f"{texture} {repeat[0]:g}x{repeat[1]:g}"
    if spec.material(name) is None:
        material = spec.add_material(name=name, texrepeat=repeat, texuniform=False, rgba=np.ones(4))
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture
    return name


@lru_cache(maxsize=256)
def _png(printed: Print, as_cube: bool) -> tuple[str, bytes]:
    """A name that goes by its content, and the file. A growing body is built again and again."""
    if printed.image:
        pixels = copies.array_of(printed.image) / 255
        over, share = pixels[..., :3], pixels[..., 3]
    else:
        over = np.array(printed.second_colour)
        share = patterns.coverage(printed.pattern, printed.repeats, printed.aspect)
    mixed = printed.colour + share[..., None] * (over - printed.colour)
    if printed.is_dappled:
        mixed *= patterns.dapples(len(mixed))[..., None]
    image = Image.fromarray(np.round(255 * mixed).astype(np.uint8))
    if as_cube and image.width != image.height:
        image = image.resize((_CUBE_PIXELS, _CUBE_PIXELS), Image.Resampling.BILINEAR)
    image.save(file := io.BytesIO(), "PNG")
    digest = hashlib.sha256(file.getvalue()).hexdigest()[:12]
    return f"{OWN_TEXTURE}{digest}{'-cube' * as_cube}", file.getvalue()
