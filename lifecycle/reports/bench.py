"""Where a life's time goes, beside bare physics in the same scene and the same run."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import wraps
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, cast

import mujoco

from uema.agent.body.world import World
from uema.agent.common.babbling import Babbling, commands_toward
from uema.agent.common.devices import Device
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.vocabulary import TICK_SECONDS
from uema.lifecycle import resources
from uema.lifecycle.config import configuration
from uema.lifecycle.config.changes import Changes
from uema.lifecycle.config.disk import TICKS_PER_HOUR
from uema.lifecycle.contract import Moment
from uema.lifecycle.lives import birth, graph_notices, loader, packing
from uema.lifecycle.lives.committer import Committer
from uema.lifecycle.lives.life import Life
from uema.lifecycle.lives.restore import OnProgress, restored
from uema.lifecycle.organism.organism import Organism
from uema.lifecycle.reports.scoring import Figures
from uema.storage import catalogue
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.writer import Writer, taking_over

#: A life that is grown for the occasion: every stage is forced, and every limb gets a specialist.
_HURRIED = {"stages.force_every": 400, "specialists": {"patience": 2, "mastery": 100, "most": 4}}
_GROWING_TICKS, _BODY_TICKS, _BENCH_PIXELS = 2700, 1000, 64
_PLAIN_LESSONS = 8


def bench(
    changes: Changes, base: Lineage | None, ticks: int | None, device: str, on_progress: OnProgress
) -> Figures:
    """Times one whole cycle of waking and sleep, or `ticks`, in a home that is then thrown away.

    The life is a copy of `base`, or else grown with these `changes` to its settings.
    """
    loader.require_device(device)
    with ExitStack() as stack:
        home = Home(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(closing(home.database))
        if base:
            pack = home.path / "life.pack"
            packing.pack(base, pack, lambda *_: None)
            record = packing.unpack(home, pack, "bench", lambda *_: None)
            pack.unlink()
        else:
            hurried = configuration.changes_from_table(_HURRIED)
            record = birth.give_birth(home, "bench", hurried | changes)
        writer = stack.enter_context(taking_over(home, record, "running"))
        lineage, parallel = Lineage.of(home, writer.life), resources.usable_cores() > 1
        found = stack.enter_context(restored(lineage, on_progress, parallel))
        life, committer = found.life, Committer(writer, found)
        life.use_device(device)
        sleep, lesson = life.config.sleep, life.config.mind.lesson_ticks
        growing = 2 * lesson if base else _GROWING_TICKS
        timed = ticks or sleep.awake_ticks + sleep.asleep_ticks
        _live(life, committer, growing, lambda done: on_progress(done, growing + timed))
        organism = cast(Organism, life.organism)
        body = _body(organism)
        whole = _whole(life, committer, timed, lambda n: on_progress(growing + n, growing + timed))
        tick_ms, physics_ms = whole["tick_ms"], body["physics_ms"]
        assert tick_ms and physics_ms
        whole |= {"tick_vs_physics": tick_ms / physics_ms} | _memory()
        committer.commit()
        whole |= _disk(writer, life.tick - timed)
        if device != "cpu":
            plain = _plain_tick_ms(life, committer, organism, device)
            whole |= {"plain_tick_ms": plain, "speed_vs_plain": plain / tick_ms}
    # Last, so that the learners are gone and the peak of memory is the life's own.
    return body | whole | _peer(organism, timed, physics_ms)


def _disk(writer: Writer, since: int) -> Figures:
    """Of the episodes from that tick on, and of the last checkpoint."""
    with writer.home.database.read() as connection:
        files = catalogue.own_files(connection, writer.life.id)
    episodes = [file for file in files if file.kind == "episodes" and file.stop > since]
    bytes_a_tick = sum(f.size for f in episodes) / sum(f.stop - f.start for f in episodes)
    checkpoint = max((f for f in files if f.kind == "checkpoint"), key=lambda file: file.start)
    return {
        "episode_mb_per_hour": bytes_a_tick * TICKS_PER_HOUR / 1e6,
        "checkpoint_mb": checkpoint.size / 1e6,
    }


def _peer(organism: Organism, ticks: int, physics_ms: float) -> Figures:
    if not find_spec("stable_baselines3"):
        return {}
    from uema.lifecycle.reports import peer

    pixels = max(organism.config.body.eye_pixels, peer.LEAST_PIXELS)
    tick_ms = peer.ppo_tick_ms(_world_with_eyes(organism, pixels), ticks)
    return {"ppo_tick_ms": tick_ms, "ppo_vs_physics": tick_ms / physics_ms}


def _world_with_eyes(organism: Organism, pixels: int) -> World:
    body = organism.config.body.model_copy(update={"eye_pixels": pixels})
    return organism.fresh_world(organism.config.model_copy(update={"body": body}))


def _moments(life: Life, committer: Committer) -> Iterator[Moment]:
    """Lives as a daemon does, with its commits by the tick and by the clock."""
    committed = time.monotonic()
    while True:
        is_due = life.must_commit_after(moment := life.step())
        if is_due or time.monotonic() - committed > life.config.daemon.commit_seconds:
            committer.commit()
            committed = time.monotonic()
        yield moment


def _live(life: Life, committer: Committer, ticks: int, on_tick: Callable[[int], None]) -> None:
    for done, _ in enumerate(islice(_moments(life, committer), ticks), start=1):
        on_tick(done)


def _plain_tick_ms(life: Life, committer: Committer, organism: Organism, device: str) -> float:
    """The same life on the same GPU, in eager float32 and with no replay held there."""
    organism.scheduler.use(Device(device, tuned=False))
    lesson = life.config.mind.lesson_ticks
    _live(life, committer, 2 * lesson, lambda _: None)
    began = time.perf_counter()
    _live(life, committer, _PLAIN_LESSONS * lesson, lambda _: None)
    return 1000 * (time.perf_counter() - began) / (_PLAIN_LESSONS * lesson)


def _body(organism: Organism) -> Figures:
    """Both under the same babbling, with two 64-pixel eyes whatever the preset's are."""
    config, world = organism.config, _world_with_eyes(organism, _BENCH_PIXELS)
    bare, babbling = organism.fresh_world(config), Babbling(world.plan, RandomStreams(0))
    physics = with_senses = 0.0
    for tick in range(_BODY_TICKS):
        motor = commands_toward(world.plan, babbling.goals(tick, 1), world.muscles.target)[0]
        bare.muscles.command(motor)
        bare.muscles.tense(bare.data, bare.muscles.capacity)
        bare.rigging.prepare_tick()
        began = time.perf_counter()
        mujoco.mj_step(bare.model, bare.data, bare.steps)
        between = time.perf_counter()
        world.sense()
        world.act(motor)
        physics += between - began
        with_senses += time.perf_counter() - between
    return {
        "physics_ms": 1000 * physics / _BODY_TICKS,
        "body_ms": 1000 * with_senses / _BODY_TICKS,
        "body_vs_physics": with_senses / physics,
    }


class _Stopwatch:
    """Seconds by name. What a timed call spends in another timed call counts for that one alone."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._inner = 0.0
        #: The seconds and the number of the ticks that count, and those seconds by name.
        self.total, self.ticks, self.counted = 0.0, 0, dict[str, float]()
        self._lap_began, self._is_spoilt = time.perf_counter(), False

    def spoil(self, _notice: str) -> None:
        """Leave the present tick out."""
        self._is_spoilt = True

    def lap(self) -> None:
        now = time.perf_counter()
        if not self._is_spoilt:
            self.total, self.ticks = self.total + now - self._lap_began, self.ticks + 1
            for name, seconds in self.seconds.items():
                self.counted[name] = self.counted.get(name, 0.0) + seconds
        self.seconds = dict.fromkeys(self.seconds, 0.0)
        self._lap_began, self._is_spoilt = now, False

    def time(self, name: str, owner: object, *methods: str) -> None:
        self.seconds[name] = 0.0
        for method in methods:
            setattr(owner, method, self._timed(name, getattr(owner, method)))

    def _timed(self, name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(call)
        def timed(*arguments: Any, **options: Any) -> Any:
            outer, self._inner, began = self._inner, 0.0, time.perf_counter()
            try:
                return call(*arguments, **options)
            finally:
                spent = time.perf_counter() - began
                self.seconds[name] += spent - self._inner
                self._inner = outer + spent

        return timed


def _whole(life: Life, committer: Committer, ticks: int, on_tick: Callable[[int], None]) -> Figures:
    organism, watch, first = cast(Organism, life.organism), _Stopwatch(), life.tick
    mind, scheduler = organism.mind, organism.scheduler
    watch.time("body", organism.world, "sense", "act")
    watch.time("five_layers", mind, "think")
    watch.time("body_model", mind, "_feel")
    watch.time("choice", mind.selector, "decide")
    watch.time("specialists", organism.controller, "report", "blend")
    watch.time("replay", scheduler, "_read")
    watch.time("lessons_on_this_core", scheduler, "_teach")
    watch.time("handing_over_and_waiting", scheduler, "hand_over")
    watch.time("recording", life.recording, "append")
    watch.time("commits", committer, "commit")
    moments, updates = _moments(life, committer), {"dynamics": 0.0, "body_model": 0.0}
    # A tick that prepares a graph does not count, and another is lived in its place.
    with graph_notices.told_to(watch.spoil):
        while watch.ticks < ticks:
            metrics = next(moments).metrics
            for part in updates if metrics else ():
                name = getattr(organism.components, part).name
                updates[part] += metrics.get(f"learning.updates.{name}", 0)
            watch.lap()
            on_tick(watch.ticks)
    total = watch.total
    spent = dict(watch.counted) | {"other": total - sum(watch.counted.values())}
    rows = life.recording.read(["asleep"], first, life.tick)
    return {
        "tick_ms": 1000 * total / ticks,
        "ticks_per_second": ticks / total,
        "times_real_time": ticks * TICK_SECONDS / total,
        "storage_share": (spent["recording"] + spent["commits"]) / total,
        **{f"ms.{name}": 1000 * seconds / ticks for name, seconds in spent.items()},
        "ticks": ticks,
        "share_asleep": float(rows["asleep"].mean()),
        "specialists": len(organism.controller.roster),
        **{f"updates_per_tick.{part}": n / (life.tick - first) for part, n in updates.items()},
        "cores": min(
            resources.usable_cores(), life.config.daemon.workers or resources.default_workers()
        ),
    }


def _memory() -> Figures:
    """The peaks of this process and of its learner, on Linux. Libraries in both count once."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    if not children.exists():
        return {"peak_memory_mb": None}

    def megabytes(process: str, file: str, field: str) -> float:
        text = Path("/proc", process, file).read_text()
        return sum(map(int, re.findall(rf"^{field}:\s*(\d+)", text, re.MULTILINE))) * 1024 / 1e6

    # getrusage would credit the learner with all that its parent held when it was started.
    learners = (
        megabytes(learner, "status", "VmHWM") - megabytes(learner, "smaps_rollup", "Shared_Clean")
        for learner in children.read_text().split()
        # A child that has ended has no memory to read.
        if megabytes(learner, "status", "VmHWM")
    )
    return {"peak_memory_mb": megabytes("self", "status", "VmHWM") + sum(learners)}
