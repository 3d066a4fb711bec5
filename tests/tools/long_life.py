"""`make long-life`: what a life costs when young and when old, with the counting stand-in.

Each age is one daemon that runs from birth, so its peak memory covers the whole life.
"""

import argparse
import os
import statistics
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tests.support.shell import Shell

#: About the real sizes with `small`, as stored: the replay cache is full by 100,000 ticks.
SIZES = {"COUNTING_STATE_BYTES": "4000000", "COUNTING_ROW_BYTES": "4000"}
LAST_COMMITS = 20


def cpu_seconds(uema, *arguments):
    """The least of five runs of a whole command. Processor time is steadier than the clock's."""
    return min(
        usage.ru_utime + usage.ru_stime for usage in (run(uema, *arguments) for _ in range(5))
    )


def run(uema, *arguments):
    process = uema.spawn(*arguments, **SIZES)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    return usage


def measure(uema, ticks):
    usage = run(uema, "start", "a", f"--until={ticks}", "--quiet", "--set=stages.force_every=5000")
    log = uema.json("logs", "a", "--lines=1000")
    first, *commits = [entry for entry in log if entry["event"] == "committed"][-LAST_COMMITS - 1 :]
    elapsed = datetime.fromisoformat(commits[-1]["time"]) - datetime.fromisoformat(first["time"])
    recent = f"--since={ticks - 10_000}"
    return {
        "peak memory, MB": usage.ru_maxrss / 1000,
        "processor time a tick over the whole life, ms": (usage.ru_utime + usage.ru_stime)
        / ticks
        * 1000,
        "a tick at the end, with its share of commits, ms": elapsed.total_seconds()
        / (ticks - first["tick"])
        * 1000,
        "a commit at the end, median, ms": statistics.median(c["seconds"] for c in commits) * 1000,
        "resume and stop, s": cpu_seconds(uema, "start", "a", f"--until={ticks}"),
        "status, s": cpu_seconds(uema, "status", "a"),
        "history, s": cpu_seconds(uema, "history", "a"),
        "history of a metric over the last 10,000 ticks, s": cpu_seconds(
            uema, "history", "a", "--metric=loss", recent
        ),
        "checkpoints kept": len(uema.files("a", "checkpoint")),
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
