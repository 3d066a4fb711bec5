"""What one daemon is asked to do, and how it takes a life up from the last one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from uema.agent.common.vocabulary import STAGES
from uema.lifecycle.config import configuration
from uema.lifecycle.config.configuration import Changes
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Event
from uema.lifecycle.lives import exactness, loader, plugin_history, plugin_needs
from uema.lifecycle.lives.restore import Restored
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Json, LifeRecord
from uema.storage.retention import Spacing
from uema.storage.writer import Writer


@dataclass(frozen=True)
class Run:
    """What one daemon is asked to do. It stops at the first limit that it meets."""

    tick: int | None = None
    stage: str | None = None
    seconds: float | None = None
    #: New values for settings of the `daemon` group.
    settings: Changes = field(default_factory=dict)
    parallel: bool = False
    #: Stop where an attended life would pause and wait for `resume`.
    unattended: bool = False
    #: Keeps the life in memory for the next run, until `standby.release` is given this.
    held_for: object | None = None
    #: Takes a carer's turn on every tick.
    callback: Callable[[Any], object] | None = None
    on_report: Callable[[Json], None] = lambda report: None
    on_event: Callable[[Event], None] = lambda event: None

    def is_done(self, tick: int, stage: str) -> bool:
        in_stage = self.stage is not None and STAGES.index(stage) >= STAGES.index(self.stage)
        return in_stage or (self.tick is not None and tick >= self.tick)

    def refuse_impossible(self, home: Home, life: LifeRecord) -> None:
        """Refuse to begin without a plug-in that the life needs, now or by its schedule."""
        config = configuration.stored_config(life.config)
        plugin_needs.require(Lineage.of(home, life), config, life.tick)
        self.refuse_endless(config, life.stage, life.tick)

    def refuse_endless(self, config: Config, stage: str, tick: int) -> None:
        """Refuse a run whose only limit is a stage that cannot come."""
        if self.stage and self.tick is None and self.seconds is None:
            configuration.refuse_unreachable(config, self.stage, stage, tick)


def note_changes(found: Restored, writer: Writer, settings: Changes) -> Event | None:
    """Enter in history what is not as the last daemon left it. Returns any `environment` event."""
    life, stored = found.life, writer.life
    daemon = configuration.changed(configuration.stored_config(stored.config), settings).daemon
    workers = life.config.daemon.workers
    life.config = life.config.model_copy(update={"daemon": daemon})
    if daemon.workers != workers:
        life.organism.reconfigure(life.config)
    life.use_device(daemon.device)
    # A new spacing holds from this tick on, and not only from its next multiple.
    was = stored.config["daemon"]
    if "checkpoint_every" not in was or Spacing.of(was) != daemon.spacing:
        life.uncommitted.keep_checkpoint = True
    for _, error in found.damaged:
        life.log(
            "fault",
            cause=f"the checkpoint {error.path.name} {error.problem}",
            remedy=f"lived again from the checkpoint at tick {found.source.start}",
        )
    now = loader.environment(life.device)
    lineage = Lineage.of(writer.home, stored)
    recorded = plugin_history.recorded(lineage)
    for details in plugin_history.events(recorded, plugin_needs.installed(life.config)):
        life.log(plugin_history.EVENT, **details)
    then = stored.environment | plugin_history.as_environment(recorded.values())
    with_plugins = now | plugin_history.present_environment(lineage)
    if not (changes := exactness.differences(then, with_plugins)):
        return None
    branchable = exactness.branchable(lineage, with_plugins)
    return life.log("environment", changes=changes, environment=now, branchable=branchable)
