"""`make soak`: kill -9 daemons, branches and migrations, and check that nothing is lost."""

import argparse
import random
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support.shell import Shell, wait_for

OFTEN = ("--preset=tiny", "--quiet", "--set=daemon.commit_seconds=0.3")
#: A state as large as the real one, so that a checkpoint takes long enough to be hit.
STAND_IN = {"COUNTING_STATE_BYTES": "4000000"}
PACE = {"COUNTING_TICK_SECONDS": "0.0005"}


class Soak:
    def __init__(self, folder, seed, real=False):
        self._folder, self._random, self._real = folder, random.Random(seed), real
        self._shells = []
        self._uema, self._straight = self._shell("killed"), self._shell("straight")
        self._branches = {}
        #: By what was aimed at: the kills, and those that left that very work half done.
        self.kills, self.hits = Counter(), Counter()

    def run(self, kills, say=lambda line: None):
        """Returns the number of ticks that the much-killed life has lived."""
        self._newborn = self._straight.live("newborn", 20)["digest"]
        self._uema.live("a", 200)
        aims = [self._anywhere, self._checkpoint, self._transaction, self._branch, self._migration]
        for number in range(kills):
            aim = aims[number % len(aims)]
            name = aim.__name__.strip("_")
            self.hits[name] += aim()
            self.kills[name] += 1
            say(f"kill {number + 1}: {name}")
        return self._compare_with_an_undisturbed_life()

    def close(self):
        for shell in self._shells:
            shell.close()

    def _shell(self, name):
        self._shells.append(Shell(self._folder / name, stand_in=not self._real))
        self._shells[-1].variables |= STAND_IN
        return self._shells[-1]

    def _kill(self, process, when, within_seconds):
        wait_for(lambda: when() or process.poll() is not None, pause=0.0005)
        time.sleep(self._random.uniform(0, within_seconds))
        process.kill()
        said = process.communicate()[1]
        assert process.returncode in (0, -9), said

    def _anywhere(self):
        """From the first import on, through restoring, to well into the life."""
        before = self._uema.status("a")["committed_tick"]
        self._kill(
            self._uema.spawn("start", "a", *OFTEN, **PACE), lambda: True, 10 if self._real else 3
        )
        status = self._uema.status("a")
        assert status["state"] in ("crashed", "stopped") and status["committed_tick"] >= before
        return status["committed_tick"] > before

    def _checkpoint(self):
        return self._while_writing("data", larger_than=100_000)

    def _transaction(self):
        return self._while_writing("manifests", larger_than=-1)

    def _while_writing(self, folder, larger_than):
        def is_half_written():
            try:
                paths = self._uema.path.glob(f"lives/*/{folder}/.*.tmp")
                return any(path.stat().st_size > larger_than for path in paths)
            except FileNotFoundError:
                return False

        daemon = self._uema.daemon("a", *OFTEN, **PACE)
        before = self._uema.status("a")["committed_tick"]
        self._kill(daemon, is_half_written, 0.0005)
        is_hit = is_half_written() or self._is_in_transaction(self._uema)
        status = self._uema.status("a")
        assert status["state"] == "crashed" and status["committed_tick"] >= before
        return is_hit

    def _branch(self):
        uema, name = self._uema, f"branch{len(self._branches)}"
        end = uema.status("a")["committed_tick"]
        tick = self._random.randint(max(0, end - 1000), end)
        folders = len(uema.home.folders())
        branching = uema.spawn("branch", f"a@{tick}", name, **PACE)
        self._kill(branching, lambda: len(uema.home.folders()) > folders, 5 if self._real else 0.3)
        is_hit = name not in [life["name"] for life in uema.json("list")]
        if is_hit:
            uema("branch", f"a@{tick}", name)
        self._branches[name] = tick
        uema("gc", "--yes")
        return is_hit

    def _migration(self):
        new = self._shell(f"new{len(self._shells)}")
        starting = new.spawn("start", "a", "--until=20", *OFTEN)
        self._kill(starting, lambda: self._is_in_transaction(new), 0.02)
        is_hit = new.home.database.revision() is None
        assert new.live("a", 20)["digest"] == self._newborn
        return is_hit

    def _is_in_transaction(self, shell):
        return (shell.path / "catalogue.sqlite-journal").exists()

    def _compare_with_an_undisturbed_life(self):
        uema, straight = self._uema, self._straight
        # A commit that a kill cut off between its manifest and its row is entered by this start.
        tick = uema.live("a", 0)["tick"] + 50
        for name, branch_tick in sorted(self._branches.items(), key=lambda pair: pair[1]):
            assert uema.status(name)["digest"] == straight.live("a", branch_tick)["digest"]
        assert uema.live("a", tick)["digest"] == straight.live("a", tick)["digest"]
        assert uema.arrays("a") == straight.arrays("a")
        assert uema("history", "a") == straight("history", "a")
        assert uema.json("verify")["damaged"] == []
        return tick


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--real", action="store_true", help="MIMo with `tiny`, not the stand-in")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Soak(Path(folder), options.seed, options.real)) as soak,
    ):
        ticks = soak.run(options.kills, lambda line: print(line, flush=True))
    for aim, kills in soak.kills.items():
        print(f"{aim}: {kills} kills, {soak.hits[aim]} in the middle of it")
    print(f"After {ticks} ticks, digest, arrays and history equal those of an undisturbed life.")


if __name__ == "__main__":
    main()
