"""Starting a daemon in the background, and asking one to pause, resume or stop."""

import os
import signal
import subprocess
import sys
import tempfile
import time

from uema.lifecycle.config.configuration import as_word
from uema.lifecycle.daemon.run import Run
from uema.lifecycle.errors import LifeError
from uema.lifecycle.lives.queries import live_daemon
from uema.storage import daemons
from uema.storage.daemons import Request
from uema.storage.errors import BusyError, DatabaseUnavailableError
from uema.storage.home import Home
from uema.storage.records import LifeRecord

_LOOK_EVERY_SECONDS = 0.05
_ANSWER_SECONDS = 120


def refuse_running(home: Home, life: LifeRecord, to_go_on: bool = False) -> None:
    if daemon := live_daemon(home, life):
        where = f"process {daemon.pid}" + ("" if daemon.is_local else f" on {daemon.host}")
        hint = "; `stop` it first"
        if to_go_on:
            hint = "; `resume` lets it go on" if daemon.state == "paused" else ""
        raise BusyError(f"{life.name!r} is already {daemon.state} in {where}{hint}")


def ask(home: Home, life: LifeRecord, request: Request) -> bool:
    """Returns once the daemon has done it. False if there is no daemon."""
    daemon = live_daemon(home, life)
    if daemon is None:
        return False
    try:
        with home.database.write() as connection:
            daemons.update(connection, life.id, request=request)
    except (OSError, DatabaseUnavailableError):
        # On a full disk not even this row can be written, and a signal needs none.
        if request != "stop" or not daemon.is_local:
            raise
        os.kill(daemon.pid, signal.SIGTERM)
    deadline = time.monotonic() + _ANSWER_SECONDS
    folder, reason = home.folder(life.id), daemon.reason
    while time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY_SECONDS)
        with home.database.read() as connection:
            now = daemons.get(connection, life.id)
        if now is None or now.owner != daemon.owner:
            return True
        has_gone = not (now.is_alive_elsewhere or folder.is_locked())
        if has_gone or (request != "stop" and now.request is None):
            return True
        # It has gone on to prepare another graph, within the same tick.
        if now.reason != reason:
            deadline, reason = time.monotonic() + _ANSWER_SECONDS, now.reason
    raise LifeError(f"{life.name!r} has not answered in {_ANSWER_SECONDS} s (process {daemon.pid})")


def detach(home: Home, life: LifeRecord, run: Run) -> None:
    """Run `start` in a session of its own, and return once that daemon has the life restored."""
    refuse_running(home, life, to_go_on=True)
    options = [f"--set={key}={as_word(value)}" for key, value in run.settings.items()]
    options += [f"--until={goal}" for goal in (run.tick, run.stage) if goal is not None]
    options += [f"--for={run.seconds:f}s"] if run.seconds else []
    # -P keeps the user's own modules, in the current folder, from shadowing installed ones.
    command = [sys.executable, "-P", "-m", "uema.cli", "start", "--quiet", *options, life.name]
    # The URL may hold a password, which a command line would show to every user.
    variables = {"UEMA_HOME": str(home.path), "UEMA_DATABASE_URL": home.database_url or ""}
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | variables,
            start_new_session=True,
        )
        try:
            while child.poll() is None:
                daemon = live_daemon(home, life)
                if daemon and daemon.pid == child.pid and "tick" in daemon.report:
                    return
                time.sleep(_LOOK_EVERY_SECONDS)
        except KeyboardInterrupt:
            child.terminate()
            child.wait()
            raise
        if child.returncode:
            errors.seek(0)
            said = errors.read().strip().rpartition("\n")[2].removeprefix("error: ")
            raise LifeError(said or f"the daemon ended with status {child.returncode}")
