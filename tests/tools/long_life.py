"""`make long-life`: what a life costs when young and when old, with the counting stand-in.

Each age is one daemon that runs from birth, so its peak memory covers the whole life. Times
are processor time, which is steadier than the clock on a busy machine.
"""

import argparse
import os
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.shell import Shell

#: About the real sizes with `small`, as stored: the replay cache is full by 100,000 ticks.
SIZES = {"COUNTING_STATE_BYTES": "4000000", "COUNTING_ROW_BYTES": "4000"}
LAST_COMMITS = 20


def cpu_seconds(uema, *arguments):
    """The least of three runs of a whole command."""
    return min(
        usage.ru_utime + usage.ru_stime for usage in (run(uema, *arguments) for _ in range(3))
    )


def run(uema, *arguments):
    process = uema.spawn(*arguments, **SIZES)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    return usage


def measure(uema, ticks):
    usage = run(uema, "start", "a", f"--until={ticks}", "--quiet", "--set=stages.force_every=5000")
    log = uema.json("logs", "a", "--lines=1000")
    first, *commits = [entry for entry in log if entry["event"] == "committed"][-LAST_COMMITS:]
    per_commit = [commit["cpu_seconds"] for commit in commits]
    living = commits[-1]["daemon_cpu_seconds"] - first["daemon_cpu_seconds"] - sum(per_commit)
    return {
        "Peak memory, MB": usage.ru_maxrss / 1000,
        "A tick with its replay, at the end, ms": living / (ticks - first["tick"]) * 1000,
        "A commit with its checkpoint, at the end, ms": statistics.median(per_commit) * 1000,
        "`start`, which resumes and stops, s": cpu_seconds(uema, "start", "a", f"--until={ticks}"),
        "Checkpoints kept": len(uema.files("a", "checkpoint")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ticks", type=int, nargs="*", default=[100_000, 1_000_000])
    ages = parser.parse_args().ticks
    columns = []
    for ticks in ages:
        with tempfile.TemporaryDirectory() as folder, closing(Shell(Path(folder))) as uema:
            columns.append(measure(uema, ticks))
    print("| Ticks |", " | ".join(f"{ticks:,}" for ticks in ages), "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.3g}" for column in columns), "|")


if __name__ == "__main__":
    main()
