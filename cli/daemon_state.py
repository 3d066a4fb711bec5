"""Starting a daemon in the background, and saying what state it is in."""

from uema.cli import wording
from uema.cli.printing import say
from uema.lifecycle.daemon import control
from uema.lifecycle.daemon.run import Run
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import LifeRecord


def detach_daemon(home: Home, life: LifeRecord, run: Run) -> None:
    """The daemon has no terminal, so its warning is given here."""
    run.refuse_impossible(home, life)
    control.detach(home, life, run)
    for event in Lineage.of(home, life_named(home, life.name)).events(["environment"]):
        if event.serial > life.serial:
            say(*wording.exactness_lines(life.name, event.tick, event.details), err=True)


def say_state(home: Home, life: LifeRecord) -> None:
    status = queries.status(home, life)
    reason = f": {status['reason']}" if status["reason"] else ""
    process = f" in process {status['pid']}" if status["pid"] else ""
    say(f"{life.name} is {status['state']}{process} at tick {status['tick']}{reason}")
