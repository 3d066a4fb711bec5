"""What `start` does before a daemon runs: give birth, or check the options against the life."""

import shlex
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from uema.agent.common.vocabulary import BUILT_IN_BODY
from uema.agent.plugins import CarerError
from uema.agent.settings import SceneSettings
from uema.lifecycle.config import configuration, toy_paths
from uema.lifecycle.config.configuration import Changes
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Past
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import loader, plugin_history, plugin_needs, plugin_packages, yoking
from uema.lifecycle.lives.layout import continued
from uema.lifecycle.lives.life import Life
from uema.lifecycle.lives.names import checked_name, find_life
from uema.lifecycle.lives.restore import OnProgress, stored_model
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.recording import Recording
from uema.storage.records import Layout, LifeRecord
from uema.storage.writer import creating


def ensure_life(
    home: Home, name: str, changes: Changes, on_dry_run: OnProgress | None = None
) -> LifeRecord:
    """The life of that name, born now if need be."""
    life = find_life(home, name)
    if life is None:
        return give_birth(home, checked_name(name), changes, on_dry_run)
    refuse_contradictions(home, life, changes)
    return life


def give_birth(
    home: Home, name: str, changes: Changes, on_dry_run: OnProgress | None = None
) -> LifeRecord:
    """Nothing is stored until the organism has accepted its body and all its settings."""
    changes, model_path = split_off_model(changes)
    config = configuration.config_at_birth(changes)
    loader.require_device(config.daemon.device)
    model = loader.freeze(model_path) if model_path else None
    dry_run_schedule(config, 0, model, on_dry_run)
    recording = Recording({})
    with closing(loader.create(config, recording, model)) as organism:
        life = Life(organism, config, recording)
        life.lay_out()
        if rows := yoking.rows_to_follow(home, config, 0, model):
            organism.tie(rows)
        try:
            anatomy = organism.anatomy()
        except CarerError as error:  # The body is tried at rest, among its carers.
            raise InputError(plugin_packages.explained(error)) from error
        life.log(
            "birth",
            body=config.body.model,
            scene=config.scene.name,
            preset=config.preset,
            seed=config.seed,
            age_months=organism.progress().age_months,
            anatomy=anatomy,
            environment=loader.environment(),
        )
        for details in plugin_history.events({}, plugin_needs.installed(config)):
            life.log(plugin_history.EVENT, **details)
        home.create()
        with creating(home, name) as writer:
            commit = life.write_commit(writer, with_checkpoint=True)
            if model is not None:
                copy = writer.write_file("model", model, ".model", 0, 0)
                commit = replace(commit, files=(*commit.files, copy))
            return writer.publish(commit).life


def dry_run_schedule(
    config: Config,
    tick: int,
    model: bytes | None,
    on_progress: OnProgress | None = None,
    past_layout: Layout | None = None,
) -> None:
    """Try the scheduled changes on a spare organism, so that none can fail weeks from now."""
    by_scene: dict[SceneSettings, list[Config]] = {}
    for scheduled in dict.fromkeys(configuration.scheduled_configs(config, tick)):
        by_scene.setdefault(scheduled.scene, []).append(scheduled)
    # Building a scene is what takes time, so each is built once.
    if not (configs := list(chain.from_iterable(by_scene.values()))):
        return
    no_past: Past = Recording({})
    with closing(loader.create(config, no_past, model)) as organism:
        try:
            layout = continued(past_layout or {}, organism.columns, tick)
            for done, scheduled in enumerate(configs):
                if on_progress:
                    on_progress(done, len(configs))
                organism.reconfigure(scheduled)
                layout = continued(layout, organism.columns, tick + done + 1)
        except ValueError as error:
            raise InputError(f"schedule: {plugin_packages.explained(error)}") from error


def split_off_model(changes: Changes) -> tuple[Changes, Path | None]:
    """The config keeps only the name of a model file. The life keeps a copy of its content."""
    if "body.model" not in changes:
        return changes, None
    if changes["body.model"].lower() == BUILT_IN_BODY:
        return changes | {"body.model": BUILT_IN_BODY}, None
    path = Path(changes["body.model"]).expanduser()
    if not path.suffix and not path.exists():
        raise InputError(f"unknown body {path.name!r}; give {BUILT_IN_BODY} or an MJCF file")
    label = path.name if path.name.lower() != BUILT_IN_BODY else f"{path.name}.xml"
    return changes | {"body.model": label}, path


def refuse_contradictions(home: Home, life: LifeRecord, changes: Changes) -> None:
    """An option may say what the life began with or what its schedule has since made of it."""
    changes, model_path = split_off_model(changes)
    stored = [life.first_config, life.config]
    changes = toy_paths.with_copies_of_lost(changes, stored, configuration.changes_from_table)
    first, now = map(configuration.stored_config, stored)
    if changes:
        plugin_needs.require(Lineage.of(home, life), now, life.tick)
    clashes, fixed = configuration.contradictions(first, now, changes)
    if fixed:
        reseed = f", or `{_branch_command(life)} --reseed N`" if fixed[0] == "seed" else ""
        raise InputError(
            f"{life.name!r} was born with {fixed[0]}={clashes[fixed[0]]['from']}, which cannot "
            f"change after birth; start a life under another name{reseed}"
        )
    if clashes:
        had = ", ".join(f"{k}={configuration.as_word(p['from'])}" for k, p in clashes.items())
        words = (f"{key}={configuration.as_word(pair['to'])}" for key, pair in clashes.items())
        options = " ".join(f"--set {shlex.quote(word)}" for word in words)
        raise InputError(
            f"{life.name!r} lives with {had}; to change that, run "
            f"`{_branch_command(life)} {options}`"
        )
    refuse_other_body(Lineage.of(home, life), model_path, "--body")


def refuse_other_body(lineage: Lineage, path: Path | None, option: str) -> None:
    if path and path.exists() and not loader.is_same_body(path, stored_model(lineage)):
        raise InputError(
            f"{path} is not the model that {lineage.life.name!r} was born with; leave out {option} "
            "to go on with the life's own copy, or start a life under another name"
        )


def _branch_command(life: LifeRecord) -> str:
    return f"uema-agent branch {shlex.quote(life.name)} NEW"
