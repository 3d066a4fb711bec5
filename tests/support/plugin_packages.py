"""Installs stand-in plug-ins as pip would, into a folder of the test's own."""

import importlib
import shutil
import sys

DRIVE = """
from typing import Literal
from pydantic import BaseModel
from uema.agent.common.setting import Settings, setting

class Net(BaseModel):
    width: int = 8
    depth: int = setting(2, "Layers.", fixed=True)

class Keen:
    class Settings(Settings):
        weight: float = setting(0.5, "How much it counts.", ge=0, le=10)
        hidden: int = setting(16, "Width.", fixed=True, ge=1)
        rule: Literal["count-based", "error"] = "error"
        T_max: int | None = None
        net: Net = Net()

class Plain:
    pass

not_a_class = 3
"""
WORKING = """
from uema.agent.interfaces import Column, Drive, Probe

class Keen(Drive):
    def reward(self, percept, carry):
        return 0.25

class Tally(Probe):
    def columns(self):
        return {"tally_tick": Column("The tick.")}

    def observe(self, seen):
        return {"tally_tick": float(seen.row["tick"])}
"""
SENSE = """
from uema.agent.common.setting import Settings, setting
from uema.agent.senses import Sense

class ClockSettings(Settings):
    rate: float = setting(1.0, "Readings a second.")

def read_clock(model, data, settings):
    return [settings.rate * data.time]

def read_fuse(model, data):
    return [1 / int(data.time < 0.6)]

clock, fuse = Sense(read_clock, Settings=ClockSettings), Sense(read_fuse)
"""


class Site:
    def __init__(self, path):
        self.path = path

    def install(self, package="keen_pack", version="1.0", source=DRIVE, **groups):
        """Each group, such as `drives`, maps names to attributes of the package's one module."""
        self.remove(package)
        (self.path / f"{package}.py").write_text(source)
        (info := self.path / f"{package}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
        sections = (
            f"[uema.{group}]\n" + "".join(f"{n} = {package}:{a}\n" for n, a in names.items())
            for group, names in (groups or {"drives": {"keen": "Keen"}}).items()
        )
        (info / "entry_points.txt").write_text("".join(sections))
        importlib.invalidate_caches()

    def remove(self, package="keen_pack"):
        sys.modules.pop(package, None)
        (self.path / f"{package}.py").unlink(missing_ok=True)
        for folder in [*self.path.glob(f"{package}-*"), *self.path.glob("__pycache__")]:
            shutil.rmtree(folder)

    def close(self):
        for module in self.path.glob("*.py"):
            sys.modules.pop(module.stem, None)
