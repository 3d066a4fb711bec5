"""Runs `uema-agent` on one home, in this process or in one of its own."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import zarr

from uema.cli.main import run
from uema.lifecycle.lives.loader import STAND_IN_VARIABLE
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home
from uema.storage.lineage import Lineage

ROOT = Path(__file__).parents[2]
#: Never a measure of speed: it only keeps a broken test from hanging.
GIVE_UP_SECONDS = 120


@dataclass
class Answer:
    status: int
    out: str
    err: str


def wait_for(condition, pause=0.05):
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "what was waited for never happened"
        time.sleep(pause)
    return found


def flip_bit(path, position=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 4
    path.write_bytes(content)


class Shell:
    def __init__(self, path, database_url=None, stand_in=True):
        self.path, self.database_url = path, database_url
        self.variables = {
            "UEMA_HOME": str(path),
            "UEMA_DATABASE_URL": database_url or "",
            "UEMA_TRACEBACK": "1",
            STAND_IN_VARIABLE: "tests.support.counting" if stand_in else "",
            # For daemons and workers, which must find the stand-in too.
            "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")])),
        }
        self.home = Home(path, database_url)
        self._processes = []

    def attempt(self, *arguments, stdin="", **variables):
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.variables | variables),
            mock.patch("sys.stdin", io.StringIO(stdin)),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            status = run([str(argument) for argument in arguments])
        return Answer(status, out.getvalue(), err.getvalue())

    def __call__(self, *arguments, **options):
        answer = self.attempt(*arguments, **options)
        assert answer.status == 0, answer.err
        return answer.out

    def refused(self, *arguments, status=2, **options):
        """The one line that a failing command says."""
        answer = self.attempt(*arguments, **options)
        assert answer.status == status, answer
        assert answer.err.startswith("error: ") and answer.err.count("\n") == 1, answer.err
        return answer.err

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def live(self, name, until, *options, **variables):
        """Run a `tiny` life up to a tick or stage, and return its status."""
        self("start", name, "--preset=tiny", f"--until={until}", "--quiet", *options, **variables)
        return self.status(name)

    def status(self, name):
        return self.json("status", name)

    def events(self, name, kind):
        return self.json("history", name, "--kind", kind)

    def files(self, name, kind):
        """The records and paths of a life's files, inherited ones included."""
        lineage = Lineage.of(self.home, life_named(self.home, name))
        return [(file, self.home.path_of(file)) for file in lineage.files(kind)]

    def arrays(self, name, *options):
        """Every exported array as bytes, so that NaN equals NaN."""
        target = self.path.parent / f"export-{time.monotonic_ns()}.zarr"
        self("export", name, target, "--truth", "--masks", *options)
        members = zarr.open_group(target, mode="r").members(max_depth=None)
        arrays = {key: member[...] for key, member in members if hasattr(member, "shape")}
        return {
            key: a.tolist() if a.dtype.kind == "T" else (a.shape, a.tobytes())
            for key, a in arrays.items()
        }

    def spawn(self, *arguments, output=subprocess.DEVNULL, **variables):
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "uema.cli", *map(str, arguments)],
            env=os.environ | self.variables | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._processes.append(process)
        return process

    def daemon(self, name, *options, **variables):
        """A daemon in a process of its own, once it has lived a tick."""
        variables = {"COUNTING_TICK_SECONDS": "0.001"} | variables
        process = self.spawn("start", name, "--preset=tiny", "--quiet", *options, **variables)

        def is_living():
            assert process.poll() is None, process.stderr.read()
            answer = self.attempt("status", name, "--json")
            status = json.loads(answer.out) if answer.status == 0 else {}
            return status.get("pid") == process.pid and status["ticks_per_second"]

        wait_for(is_living)
        return process

    def wait_until(self, name, condition):
        return wait_for(lambda: status if condition(status := self.status(name)) else None)

    def close(self):
        for process in self._processes:
            with process:
                process.kill()
        self.home.database.close()
