"""Colour through OpenGL, for scenes whose textures, lights and shadows matter."""

import os
import warnings

import mujoco

from uema.agent.common.readings import NEAREST, Array


class RenderedEyes:
    """An eye's colours from MuJoCo's OpenGL renderer, with textures and shadows."""

    def __init__(self, model: mujoco.MjModel, pixels: int) -> None:
        model.vis.map.znear = NEAREST / 2 / model.stat.extent
        try:
            with warnings.catch_warnings(action="ignore"):
                self._renderer = mujoco.Renderer(model, pixels, pixels)
        except Exception as error:  # Each backend fails in a way of its own.
            backend = os.environ.get("MUJOCO_GL") or "unset"
            raise ValueError(
                f"body.renderer=opengl finds no OpenGL (MUJOCO_GL is {backend}); without a "
                "display, set MUJOCO_GL=egl or osmesa, or use body.renderer=rays"
            ) from error
        self._option = mujoco.MjvOption()
        self._option.sitegroup[:] = self._option.tendongroup[:] = 0

    def look(self, data: mujoco.MjData, camera: int) -> Array:
        self._renderer.update_scene(data, camera, self._option)
        colour: Array = self._renderer.render()
        return colour
