"""The only door from the life loop to torch and mujoco, opened no sooner than it must be."""

import importlib
import os
import platform
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from uema.lifecycle.contract import Living, Past
from uema.lifecycle.errors import InputError
from uema.lifecycle.settings import Config

#: Names a module with its own `Organism` and `assess`. The tests set it, to reach into daemons.
STAND_IN_VARIABLE = "UEMA_TEST_STAND_IN"


def create(config: Config, past: Past, model: bytes | None, parallel: bool = False) -> Living:
    organism: Callable[..., Living]
    if stand_in := os.environ.get(STAND_IN_VARIABLE):
        organism = importlib.import_module(stand_in).Organism
    else:
        from uema.lifecycle.organism import Organism

        organism = Organism
    try:
        return organism(config, past, model, parallel)
    except ValueError as error:
        raise InputError(str(error)) from error


def require_device(name: str) -> None:
    if name != "cpu":
        from uema.agent.devices import Device

        try:
            Device.named(name)
        except ValueError as error:
            raise InputError(str(error)) from error


def freeze(path: Path) -> bytes:
    from uema.agent.body import model_file

    try:
        return model_file.freeze(path)
    except ValueError as error:
        raise InputError(str(error)) from error


def assess(organism: Living, patterns: Sequence[str]) -> dict[str, float | None]:
    module = os.environ.get(STAND_IN_VARIABLE) or "uema.lifecycle.assessment.assess"
    figures: dict[str, float | None] = importlib.import_module(module).assess(organism, patterns)
    return figures


def draw(organism: Living, path: Path) -> None:
    try:
        importlib.import_module("uema.lifecycle.assessment.pictures").draw(organism, path)
    except ValueError as error:
        raise InputError(str(error)) from error


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _versions() -> dict[str, str]:
    names = ("uema-agent", "torch", "mujoco", "numpy", "scipy")
    return {name: metadata.version(name) for name in names}


def environment(device: str = "cpu") -> dict[str, str | int]:
    """All that exactness depends on besides the life itself."""
    found: dict[str, str | int] = dict(_versions())
    found |= {"python": platform.python_version(), "processor": _processor(), "threads": 1}
    found["device"] = device
    if preloaded := os.environ.get("LD_PRELOAD"):
        found["preloaded"] = Path(preloaded).name
    if stand_in := os.environ.get(STAND_IN_VARIABLE):
        found["stand_in"] = stand_in
    return found


@cache
def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return model[1] if model else platform.machine()
