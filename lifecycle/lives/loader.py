"""The life loop's only imports of torch and mujoco, each made no sooner than it must be."""

import gc
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from uema.agent import plugins
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Living, Past
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import exactness, plugin_packages

#: Names a module with its own `Organism` and `assess`. The tests set it, to reach into daemons.
STAND_IN_VARIABLE = "UEMA_TEST_STAND_IN"


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(plugin_packages.explained(error)) from error


def _imported(name: str) -> ModuleType:
    """Importing torch makes no garbage, and looking for some would take a tenth of its time.

    A process that has frozen its objects, as a command does, never looks through torch's at all.
    """
    collects, is_new = gc.isenabled(), name not in sys.modules
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        if is_new and gc.get_freeze_count():
            gc.freeze()
        if collects:
            gc.enable()


def create(config: Config, past: Past, model: bytes | None, parallel: bool = False) -> Living:
    module = os.environ.get(STAND_IN_VARIABLE) or "uema.lifecycle.organism.organism"
    organism: Callable[..., Living] = _imported(module).Organism
    with _as_input_error():
        return organism(config, past, model, parallel)


def fix_arithmetic() -> None:
    """As `create` does."""
    if not os.environ.get(STAND_IN_VARIABLE):
        from uema.lifecycle.training import learner_process

        learner_process.fix_arithmetic()


def require_base_class(seam: plugins.Seam, name: str) -> None:
    """Refuse a component that is not of the kind that it is registered as."""
    from uema.agent import interfaces

    bases: dict[plugins.Seam, type] = {
        plugins.SLOT_ENCODER: interfaces.SlotEncoder,
        plugins.DYNAMICS: interfaces.Dynamics,
        plugins.GOAL_SPACE: interfaces.GoalSpace,
        plugins.DRIVE: interfaces.Drive,
        plugins.PROBE: interfaces.Probe,
        plugins.CARER: interfaces.Carer,
    }
    if seam in bases:
        with _as_input_error():
            plugins.load(seam, name, bases[seam])


def require_device(name: str) -> None:
    if name != "cpu":
        from uema.agent.common.devices import Device

        with _as_input_error():
            Device.named(name)


def freeze(path: Path) -> bytes:
    from uema.agent.body import model_file

    with _as_input_error():
        return model_file.freeze(path)


def is_same_body(body: Path | bytes, stored: bytes | None) -> bool:
    """Whether it compiles to the stored model. A life in the built-in body has stored none."""
    from uema.agent.body import model_file

    with _as_input_error():
        return stored is not None and model_file.is_same_body(body, stored)


def body_rules(model: bytes) -> int:
    """The version of the rules by which a stored model's motors, eyes and limbs are read."""
    from uema.agent.body.model_archive import Archive

    with _as_input_error():
        return Archive.unzipped(model).version


def plain_archive(config: Config, model: bytes | None, organism: Living | None = None) -> bytes:
    """The world of the organism, or else of a birth with those settings, as an `.mjz`."""
    from uema.agent.body import plain_model
    from uema.agent.body.setting_up import new_world

    with _as_input_error():
        world = getattr(organism, "world", None)
        if world is None:
            body = config.body.model_copy(update={"renderer": "rays", "senses": ()})
            world = new_world(body, config.scene, model, config.components, config.seed)
        return plain_model.plain_archive(world, config.scene, model)


def axes_of_release(config: Config, model: bytes | None) -> dict[str, int | Sequence[str]]:
    """The axes of a life that stored no names for them."""
    from uema.lifecycle.organism.release_axes import release_axes

    with _as_input_error():
        return release_axes(config.body, model)


def assess(organism: Living, patterns: Sequence[str], workers: int = 1) -> dict[str, float | None]:
    module = os.environ.get(STAND_IN_VARIABLE) or "uema.lifecycle.assessment.assess"
    figures: dict[str, float | None] = importlib.import_module(module).assess(
        organism, patterns, workers
    )
    return figures


def draw(organism: Living, path: Path) -> None:
    with _as_input_error():
        importlib.import_module("uema.lifecycle.pictures.sheet").draw(organism, path)


def environment(device: str = "cpu") -> dict[str, str | int]:
    """All that exactness depends on besides the life itself."""
    stand_in = os.environ.get(STAND_IN_VARIABLE)
    return exactness.current(device) | ({"stand_in": stand_in} if stand_in else {})
