"""Hands a yoked life the rows that it is to follow. It keeps them, and needs the other no more."""

import numpy as np

from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import TOY_KEYS, Arrays, toy_key
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import loader
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.lives.restore import recording_of, stored_model
from uema.lifecycle.lives.toys import scene_spans, scenes_of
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
    scenes = list(scene_spans(scenes_of(other), tick, other.tick))
    has_same_toys = any(set(toys) ^ set(config.toy_names) <= {"mirror"} for _, toys in scenes)
    if config.yoke.follows == "toys" and (model or not has_same_toys):
        raise InputError("yoke.follows=toys needs two lives of `mimo` with the same toys")
    columns = [name for name in ("motor", "asleep", "truth_toys") if name in other.life.layout]
    rows = recording_of(other).read(columns, tick, other.tick)
    if config.yoke.follows == "toys":
        # Either life's scene may change, and a toy's place in a row with it.
        keys = rows[TOY_KEYS] = np.zeros(rows["truth_toys"].shape[:2], np.uint32)
        for span, toys in scenes:
            keys[span, : len(toys)] = [toy_key(toy) for toy in toys]
    return rows


def _is_same_body(model: bytes | None, other: bytes | None) -> bool:
    """Under other rules of reading, a command would mean something else."""
    if model is None or other is None or model == other:
        return model == other
    same_rules = loader.body_rules(model) == loader.body_rules(other)
    return same_rules and loader.is_same_body(model, other)
