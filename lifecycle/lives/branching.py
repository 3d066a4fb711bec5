"""A new life that shares another's past up to some tick."""

from dataclasses import replace

from uema.lifecycle.config import configuration, plugin_settings
from uema.lifecycle.config.configuration import Changes
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError, unknown
from uema.lifecycle.lives import (
    loader,
    plugin_history,
    plugin_needs,
    plugin_packages,
    toy_copies,
    yoking,
)
from uema.lifecycle.lives.birth import dry_run_schedule, refuse_other_body, split_off_model
from uema.lifecycle.lives.names import checked_name
from uema.lifecycle.lives.restore import OnProgress, restored, stored_model
from uema.storage.lineage import Lineage
from uema.storage.records import LifeRecord
from uema.storage.writer import creating

#: A life drops episodes only if that was asked for this very life.
_NOT_INHERITED = {"daemon.disk_budget_mb": None}


def config_at(lineage: Lineage) -> Config:
    """The settings in force at the lineage's tick: the newest, with later changes undone."""
    whole = Lineage.of(lineage.home, lineage.life)
    config = configuration.stored_config(lineage.life.config)
    later = [event for event in whole.events(["intervention"]) if event.lived > lineage.tick]
    for event in reversed(later):
        undone = {key: pair["from"] for key, pair in event.details.get("changes", {}).items()}
        config = configuration.changed(config, undone)
    return config


def branch(
    past: Lineage, name: str, changes: Changes, on_progress: OnProgress | None = None
) -> LifeRecord:
    """Create the branch, stopped. It stores one checkpoint, and copies no episodes."""
    name, parent = checked_name(name), past.life
    changes, model_path = split_off_model(changes)
    # Whatever can be refused is refused before the wait for re-living.
    before, config = config_at(past), config_of(past, _NOT_INHERITED | changes)
    refuse_other_body(past, model_path, "body.model")
    removed = set(plugin_settings.switched_on(before)) - set(plugin_settings.switched_on(config))
    known = sorted({str(event.details["id"]) for event in past.events(["specialist"])})
    for word in config.lesions.silence if "lesions.silence" in changes else ():
        if word.isdecimal() and str(int(word)) not in known:
            raise unknown("specialist", word, known)
    is_tied_anew = any(key.startswith("yoke.") for key in changes)
    rows = is_tied_anew and yoking.rows_to_follow(past.home, config, past.tick, stored_model(past))
    toy_copies.hold(past)
    with creating(past.home, name, parent, past.tick) as writer:
        dry_run_schedule(config, past.tick, stored_model(past), on_progress, parent.layout)
        with restored(past, on_progress, dispensable=removed) as found:
            life = found.life
            life.log("branch", parent=parent.name, environment=loader.environment())
            try:
                life.reconfigure(config)
            except ValueError as error:
                raise InputError(plugin_packages.explained(error)) from error
            if rows:
                life.organism.tie(rows)
            if differences := configuration.differences(before, config):
                life.log("intervention", cause="branch", changes=differences)
            installed = plugin_needs.installed(config)
            for details in plugin_history.events(plugin_history.recorded(past), installed):
                life.log(plugin_history.EVENT, **details)
            commit = life.write_commit(writer, with_checkpoint=True)
        life_row = replace(commit.life, metrics=past.latest_metrics())
        return writer.publish(replace(commit, life=life_row)).life


def config_of(past: Lineage, changes: Changes) -> Config:
    """The settings of a branch. A missing plug-in that it would keep is named with its package."""
    before = config_at(past)
    built_in = {key: value for key, value in changes.items() if not plugin_settings.owner(key)}
    had, kept = (
        [*plugin_settings.switched_on(config), *plugin_settings.scheduled(config, past.tick)]
        for config in (before, configuration.changed(before, built_in))
    )
    plugin_needs.require_installed(past, [key for key in kept if key in had])
    return configuration.config_of_branch(before, changes, past.tick)
