"""`make long-view ARGS=NAME`: how fast the viewer and the queries are on a million ticks.

No real life is that old, so a copy of NAME is stretched: its episodes, events, metrics and dreams
are listed again and again in the catalogue. The copy can be looked at, and cannot live.
"""

import argparse
import itertools
import os
import random
import statistics
import string
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.browser import launched
from tests.support.shell import Shell
from uema.lifecycle.lives import packing
from uema.lifecycle.lives.names import lineage_at, usual_home
from uema.storage import catalogue
from uema.storage.lineage import Lineage

TICKS = 1_000_000


def stretch(home, life):
    once = Lineage.of(home, life).restated_as(life)
    repeats = -(-TICKS // life.tick)
    files, events, dreams, metrics = [*once.files], [*once.events], [*once.dreams], {**once.metrics}
    suffixes = itertools.product(string.ascii_lowercase, repeat=2)
    for shift, letters in zip(
        range(life.tick, repeats * life.tick, life.tick), suffixes, strict=False
    ):
        for file in (file for file in once.files if file.kind == "episodes"):
            name = file.name.replace(".", f".{''.join(letters)}.", 1)
            files.append(replace(file, name=name, start=file.start + shift, stop=file.stop + shift))
            os.link(home.path_of(file), home.path_of(files[-1]))
        sleeps = [event for event in once.events if event.kind in ("sleep", "wake")]
        for entries, first in ((events, sleeps), (dreams, once.dreams)):
            entries += [replace(e, tick=e.tick + shift, lived=e.lived + shift) for e in first]
        metrics |= {tick + shift: values for tick, values in once.metrics.items()}
    older = replace(life, tick=repeats * life.tick)
    with home.database.write() as connection:
        catalogue.enter(
            connection,
            replace(once, life=older, files=files, events=events, dreams=dreams, metrics=metrics),
        )
    return older.tick


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def time_queries(uema):
    def least(*command):
        variables, quiet = os.environ | uema.variables, subprocess.DEVNULL
        line = [sys.executable, "-P", *command]
        return min(
            seconds(lambda: subprocess.run(line, env=variables, stdout=quiet, check=True))
            for _ in range(3)
        )

    imports = least("-c", "import sqlalchemy, click")
    for query in ("status", "list", "history"):
        taken = least("-m", "uema.cli", query)
        print(f"{query}: {taken:.2f} s, {taken / imports:.1f} times importing SQLAlchemy and click")


def time_viewer(uema, ticks):
    address = uema.spawn("view", "--port=0", output=subprocess.PIPE).stdout.readline().split()[1]
    with sync_playwright() as playwright:
        page = launched(playwright).new_page()
        began = time.perf_counter()
        page.goto(address)
        for part, selector in (
            ("picture", "#moment[data-tick]"),
            ("curves", "#curves[data-lives]"),
        ):
            page.wait_for_selector(selector)
            print(f"first {part}: {time.perf_counter() - began:.2f} s")
        page.wait_for_selector("#imagery img")
        waits = [page.evaluate(_SCRUB, tick) for tick in random.Random(0).sample(range(ticks), 40)]
        print(f"a jump: median {statistics.median(waits):.0f} ms, at most {max(waits):.0f}")


_SCRUB = """tick => new Promise((done) => {
  const began = performance.now();
  new MutationObserver(() => done(performance.now() - began))
    .observe(byId("outside"), { attributes: true });
  seek(tick);
})"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    lineage = lineage_at(usual_home(None), parser.parse_args().name)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Shell(Path(folder) / "home", stand_in=False)) as uema,
    ):
        packing.pack(lineage, Path(folder) / "pack", lambda *_: None)
        ticks = stretch(
            uema.home, packing.unpack(uema.home, Path(folder) / "pack", "default", lambda *_: None)
        )
        print(f"{ticks:,} ticks")
        time_queries(uema)
        time_viewer(uema, ticks)


if __name__ == "__main__":
    main()
