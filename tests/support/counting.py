"""A stand-in organism that counts: fast, and sensitive to every row that it replays.

A gap, a repeat or a wrong byte anywhere in its past changes its state from then on.
"""

import hashlib
import logging
import os
import time
import zlib
from pathlib import Path

import numpy as np

from uema.agent.common.vocabulary import STAGES
from uema.lifecycle.contract import Column, Criterion, Dream, Event, Moment, Progress

#: Seconds that a tick takes, for tests that must catch a daemon while it runs.
PACE = "COUNTING_TICK_SECONDS"
#: A tick after which it asks to pause.
HALT = "COUNTING_HALT_TICK"
#: Any value makes it compute otherwise, as an upgrade would.
UPGRADE = "COUNTING_UPGRADE"
#: Bytes of random state, and of random readings in each row.
STATE_BYTES, ROW_BYTES = "COUNTING_STATE_BYTES", "COUNTING_ROW_BYTES"
#: A file that it makes when it is being built, after which it hangs in Python or in native code.
HANG, HANG_NATIVELY = "COUNTING_HANG", "COUNTING_HANG_NATIVELY"

#: A tick at which it prepares a graph, until the file that the second variable names exists.
GRAPH_TICK, GRAPH_READY = "COUNTING_GRAPH_TICK", "COUNTING_GRAPH_READY"

LIMBS = ("left_arm", "right_arm", "left_leg", "right_leg")


class Organism:
    def __init__(self, config, past, model=None, parallel=False):
        if sign := os.environ.get(HANG):
            Path(sign).touch()
            time.sleep(600)
        if sign := os.environ.get(HANG_NATIVELY):
            Path(sign).touch()
            hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
        self.reconfigure(config)
        self._past = past
        self._pace = float(os.environ.get(PACE, 0))
        self._halt_tick = int(os.environ.get(HALT, -1))
        self._salt = zlib.crc32(os.environ.get(UPGRADE, "").encode())
        random = np.random.default_rng(0)
        self._ballast = random.integers(0, 256, int(os.environ.get(STATE_BYTES, 1000)), np.uint8)
        self._noise = random.integers(0, 256, 1 << 20, np.uint8)
        self.tick, self._stage = 0, 0
        self._value = zlib.crc32(model or b"", config.seed)
        self._columns = {
            "tick": Column((), "int64", (), description="The tick"),
            "stage": Column((), "uint8", ()),
            "asleep": Column((), "bool", ()),
            "value": Column((), "uint32", ()),
            "touch": Column((2,), "float16", ("site",)),
            "eye_left": Column((int(os.environ.get(ROW_BYTES, 300)),), "uint8", ("pixel",)),
            "truth_mask": Column((2, 2), "uint8", ("height", "width"), "masks"),
            "hands": Column((3,), "float32", ("axis",), "truth"),
        }

    @property
    def columns(self):
        """A mirror stands in for a probe, whose readings are as many as the scene's added toys,
        and one more. Signals stand in for a drive that changes nothing."""
        scene, columns = self._config.scene, dict(self._columns)
        if scene.mirror:
            size = (1 + len(scene.toys),)
            columns["echo"] = Column(size, "float32", ("beat",), "probe", "Echo", checked=False)
            columns["odd"] = Column((), "bool", (), "probe", "Odd tick", checked=False)
        if scene.signals:
            columns["urge"] = Column((), "float32", (), description="Urge")
        return columns

    @property
    def stage(self):
        return STAGES[self._stage]

    @property
    def asleep(self):
        sleep = self._config.sleep
        return self.tick % (sleep.awake_ticks + sleep.asleep_ticks) >= sleep.awake_ticks

    def anatomy(self):
        return {"senses": ["touch"], "motors": ["counter"]}

    def step(self):
        if self._pace:
            time.sleep(self._pace)
        config, tick, was_asleep = self._config, self.tick, self.asleep
        if str(tick) == os.environ.get(GRAPH_TICK):
            logging.getLogger("uema.graphs").info("preparing the graph of %s", "the counter")
            while not Path(os.environ.get(GRAPH_READY, "/")).exists():
                time.sleep(0.02)
        if tick % 20 == 19:
            self._replay()
        influences = (tick, config.reseed, config.lesions.gate, config.scene.name, self._salt)
        self._value = zlib.crc32(repr(influences).encode(), self._value)
        offset, pixels = self._value % 1_000_000, self._columns["eye_left"].shape[0]
        row = {
            "tick": np.int64(tick),
            "stage": np.uint8(self._stage),
            "asleep": np.bool_(was_asleep),
            "value": np.uint32(self._value),
            "touch": np.array([tick % 7 / 4, np.nan], np.float16),
            "eye_left": self._noise[offset : offset + pixels],
            "truth_mask": np.full((2, 2), tick % 5, np.uint8),
            "hands": np.zeros(3, np.float32),
        }
        if config.scene.mirror:
            row |= {"echo": np.full(self.columns["echo"].shape, tick), "odd": tick % 2 == 1}
        if config.scene.signals:
            row["urge"] = np.float32(-tick)
        dreams = []
        if was_asleep and tick % 10 == 0:
            slots = np.full((2, 3), tick + bool(self._salt), np.float16)
            dreams.append(Dream(tick, {"slots": slots}, {"length": 2}))
        self.tick += 1
        metrics = {"loss": self._value / 2**32, "unborn": np.nan} if self.tick % 50 == 0 else {}
        halt = "three failures in a row" if self.tick == self._halt_tick else None
        return Moment(row, self._develop(was_asleep), metrics, dreams, halt)

    def _replay(self):
        kept = self._past.kept()
        start, stop = kept[self._value % len(kept)]
        first = start + self._value % (stop - start)
        last = min(first + 8, stop)
        rows = self._past.read(["tick", "value", "eye_left"], first, last)
        assert rows["tick"].tolist() == list(range(first, last))
        self._value = zlib.crc32(rows["value"].tobytes() + rows["eye_left"].tobytes(), self._value)

    def _develop(self, was_asleep):
        events = []
        every = self._config.stages.force_every
        if every and self._stage < len(STAGES) - 1 and self.tick >= every * (self._stage + 1):
            self._stage += 1
            details = {"stage": self.stage, "evidence": {"count": np.int64(1)}, "forced": True}
            events.append(Event(self.tick, "stage", details))
        if self.asleep != was_asleep:
            events.append(Event(self.tick, "sleep" if self.asleep else "wake"))
        return events

    def state(self):
        return {
            "count/tick": np.array(self.tick),
            "count/stage": np.array(self._stage),
            "count/value": np.array(self._value),
            "count/ballast": self._ballast.copy(),
        }

    def restore(self, state):
        self.tick, self._stage = int(state["count/tick"]), int(state["count/stage"])
        self._value, self._ballast = int(state["count/value"]), state["count/ballast"]

    def reconfigure(self, config):
        if config.lesions.limb not in LIMBS:
            raise ValueError(f"unknown limb {config.lesions.limb!r}")
        self._config = config

    def use_device(self, name):
        pass

    def progress(self):
        next_stage = STAGES[self._stage + 1] if self.stage != STAGES[-1] else None
        criteria = [Criterion("count", float(self.tick), "more", False)] if next_stage else []
        return Progress(criteria, False, next_stage, None)

    def close(self):
        pass


def assess(organism, patterns=("*",), workers=1):
    state = organism.state()
    return {"count.tick": float(state["count/tick"]), "count.value": state["count/value"] / 2**32}
