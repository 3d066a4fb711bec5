"""The colours of a model's surfaces, for whatever casts rays at it."""

from functools import lru_cache

import mujoco
import numpy as np
from PIL import Image

from uema.agent.body.materials import OWN_TEXTURE
from uema.agent.body.rays import Hits
from uema.agent.body.texture_coordinates import Mapping, mapping_of, on_cube
from uema.agent.common.readings import Array

#: The first version of a stored body file whose own textures are seen.
TEXTURED_VERSION = 3
_SKY = (0.6, 0.7, 0.85)
_MOST_PIXELS = 512
_TEXTURE = mujoco.mjtTexture


class Mipmap:
    """A texture, blurred over 1, 2, 4 and more texels. Each level is kept enlarged, so that one
    look-up does nearly as well as interpolating four."""

    def __init__(self, faces: Array) -> None:
        """`faces` is (face, height, width, 3) bytes."""
        images, levels, sizes = [Image.fromarray(face) for face in faces], [], []
        size = np.minimum(images[0].size, _MOST_PIXELS)
        #: Texels across and down, on the finest level.
        self.size, most = size, np.maximum(size, _MOST_PIXELS // 4)
        for level in range(int(size.max()).bit_length()):
            small = np.maximum(size >> level, 1)
            sizes.append(np.minimum(8 * small, most))
            images = [image.resize(tuple(small), Image.Resampling.BOX) for image in images]
            enlarged = [each.resize(tuple(sizes[-1]), Image.Resampling.BILINEAR) for each in images]
            levels.append(np.array(enlarged).reshape(-1, 3))
        self._widths, self._heights = np.array(sizes).T
        self._starts = np.cumsum([0, *map(len, levels)])
        self._texels = np.vstack(levels).T.copy()

    def at(self, u: Array, v: Array, face: Array | int, texels: Array) -> Array:
        """(channel, point) bytes, each the mean over about that many `texels` across."""
        level = np.log2(texels + 1e-9).clip(0, len(self._widths) - 1).astype(np.intp)
        width, height = self._widths[level], self._heights[level]
        column, row = ((u - np.floor(u)) * width), ((v - np.floor(v) + face) * height)
        index = self._starts[level] + row.astype(np.intp) * width + column.astype(np.intp)
        return np.asarray(self._texels.take(index, 1, mode="clip"))


class Surfaces:
    """Each geom's colour, and the texture that it is multiplied by. The sky is geom -1.

    A body file that was stored before `TEXTURED_VERSION` shows each texture as its mean colour.
    """

    def __init__(self, model: mujoco.MjModel, version: int) -> None:
        self._model, colours = model, np.vstack([model.geom_rgba[:, :3], _SKY])
        #: By geom, the textures that are seen.
        self._textures: dict[int, int] = {}
        self._seen: dict[int, tuple[Mipmap, Mapping, float] | None] = {}
        for geom in np.flatnonzero(model.geom_matid >= 0).tolist():
            material = model.geom_matid[geom]
            # A geom's own colour wins over its material's, unless it is the default grey.
            if (colours[geom] == 0.5).all():
                colours[geom] = model.mat_rgba[material, :3]
            texture = model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]
            if texture < 0:
                continue
            if version >= TEXTURED_VERSION or OWN_TEXTURE in model.texture(texture).name:
                self._textures[geom] = texture
            else:
                colours[geom] *= _texels(model, texture)[:, :3].mean(0) / 255
        skies = np.flatnonzero(model.tex_type == _TEXTURE.mjTEXTURE_SKYBOX.value)
        if len(skies) and version >= TEXTURED_VERSION:
            colours[-1], self._textures[-1] = 1, skies[0]
        #: (channel, geom), from 0 to 1.
        self.colours: Array = colours.T.copy()
        self.has_textures = bool(self._textures)

    def is_textured(self, geom: int) -> bool:
        return geom in self._textures

    def paint(
        self,
        planes: Array,
        data: mujoco.MjData,
        hits: Hits,
        points: Array,
        rays: Array,
        pixel: tuple[float, float],
    ) -> None:
        """Multiplies (channel, ray) `planes` by the textures at the (ray, 3) `points` of the hits.

        A `pixel` is as wide as so many metres and so many radians together.
        """
        geoms, distance, normals = hits
        for geom in (np.bincount(geoms + 1).nonzero()[0] - 1).tolist():
            if geom not in self._textures or not (seen := self._look_up(geom)):
                continue
            (mipmap, mapping, density), at = seen, np.flatnonzero(geoms == geom)
            toward = rays.take(at, 0)
            if geom < 0:
                places = mapping(toward.T, toward.T)
                widths = np.full(len(at), pixel[1])
            else:
                to_own, outward = data.geom_xmat[geom].reshape(3, 3).T, normals.take(at, 0)
                own = to_own @ (points.take(at, 0) - data.geom_xpos[geom]).T
                places = mapping(own, to_own @ outward.T)
                slant = np.sqrt(np.abs(np.einsum("ij,ij->i", outward, toward)) + 1e-6)
                widths = (pixel[0] + pixel[1] * distance.take(at)) / slant
            texels = mipmap.at(*places, density * widths) * np.float32(1 / 255)
            for plane, factors in zip(planes, texels, strict=True):
                plane[at] *= factors

    def _look_up(self, geom: int) -> tuple[Mipmap, Mapping, float] | None:
        """With its texels to a metre. Only what comes into view is prepared."""
        if geom not in self._seen:
            model, texture = self._model, self._textures[geom]
            is_cube = model.tex_type[texture] != _TEXTURE.mjTEXTURE_2D.value
            found = (_on_sky, np.full(2, 0.5)) if geom < 0 else mapping_of(model, geom, is_cube)
            width, texels = int(model.tex_width[texture]), _texels(model, texture)
            mipmap = _mipmap(texels.tobytes(), width, texels.shape[1], bool(is_cube))
            self._seen[geom] = found and (mipmap, found[0], float((found[1] * mipmap.size).max()))
        return self._seen[geom]


def _on_sky(rays: Array, _: Array) -> tuple[Array, Array, Array]:
    x, y, z = rays
    return on_cube(np.array([x, z, -y]))


def _texels(model: mujoco.MjModel, texture: int) -> Array:
    """(texel, channel) bytes."""
    start, channels = model.tex_adr[texture], model.tex_nchannel[texture]
    size = int(model.tex_width[texture]) * int(model.tex_height[texture]) * int(channels)
    texels: Array = model.tex_data[start : start + size].reshape(-1, channels)
    return texels


@lru_cache(maxsize=64)
def _mipmap(content: bytes, width: int, channels: int, is_cube: bool) -> Mipmap:
    """By content, since a growing body is built again and again."""
    texels = np.frombuffer(content, np.uint8).reshape(-1, width, channels)
    colours = texels[..., :3] if channels > 2 else texels[..., [0, 0, 0]]
    if not is_cube:
        return Mipmap(colours[None])
    # A cube with the same image on each face holds it once.
    return Mipmap(np.broadcast_to(colours.reshape(-1, width, width, 3), (6, width, width, 3)))
