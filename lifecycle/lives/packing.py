"""`pack` and `unpack`, with the checks that storage cannot make."""

from pathlib import Path

from uema.agent.common.vocabulary import STAGES
from uema.lifecycle import outputs
from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError, unknown
from uema.lifecycle.lives.names import checked_name, find_life
from uema.lifecycle.lives.restore import OnProgress
from uema.storage import packs
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import LifeRecord


def pack(lineage: Lineage, path: Path, on_progress: OnProgress) -> None:
    outputs.check_new(path)
    with outputs.appearing(path) as temporary:
        packs.pack(lineage, temporary, on_progress)


def unpack(home: Home, path: Path, name: str | None, on_progress: OnProgress) -> LifeRecord:
    with packs.opened(path) as packed:
        life = packed.commit.life
        name = checked_name(life.name if name is None else name)
        if find_life(home, name):
            raise InputError(f"there is already a life named {name!r}; give another with --name")
        try:
            configuration.stored_config(life.first_config)
            configuration.stored_config(life.config)
            if life.stage not in STAGES:
                raise unknown("stage", life.stage, STAGES)
        except InputError as error:
            raise InputError(f"{path} holds a life that this version cannot run: {error}") from None
        return packed.unpack(home, name, on_progress)
