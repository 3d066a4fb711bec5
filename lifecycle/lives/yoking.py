"""Hands a yoked life the rows that it is to follow. It keeps them, and needs the other no more."""

from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Arrays
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import loader
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.lives.restore import recording_of, stored_model
from uema.storage.home import Home

#: They are part of every checkpoint, at about 270 bytes each.
MOST_TICKS = 200_000


def rows_to_follow(home: Home, config: Config, tick: int, model: bytes | None) -> Arrays:
    """From `tick` on. Empty if the config names no life."""
    if not (moment := config.yoke.life):
        return {}
    other = lineage_at(home, moment)
    if not 0 < other.tick - tick <= MOST_TICKS:
        raise InputError(
            f"yoke.life: {moment!r} has {max(other.tick - tick, 0)} ticks from tick {tick} on, and "
            f"a yoke takes 1 to {MOST_TICKS}; NAME@TICK ends it sooner"
        )
    theirs = configuration.stored_config(other.life.config)
    if theirs.body.control != config.body.control or not _is_same_body(model, stored_model(other)):
        raise InputError(
            f"yoke.life: {moment!r} has another body or body.control, or was born in a release "
            "that read body files differently; a branch of it can be yoked to it"
        )
    toys = [[toy.name for toy in each.scene.all_toys] for each in (config, theirs)]
    if config.yoke.follows == "toys" and (model or toys[0] != toys[1]):
        raise InputError("yoke.follows=toys needs two lives of `mimo` with the same toys")
    columns = [name for name in ("motor", "asleep", "truth_toys") if name in other.life.layout]
    return recording_of(other).read(columns, tick, other.tick)


def _is_same_body(model: bytes | None, other: bytes | None) -> bool:
    """Under other rules of reading, a command would mean something else."""
    if model is None or other is None or model == other:
        return model == other
    same_rules = loader.body_rules(model) == loader.body_rules(other)
    return same_rules and loader.is_same_body(model, other)
