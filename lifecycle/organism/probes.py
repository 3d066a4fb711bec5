"""A life's probes, and the means of what plug-ins record."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from uema.agent import plugins
from uema.agent.body.world import World
from uema.agent.common.columns import Columns
from uema.agent.common.component import load_components, save_components
from uema.agent.common.layers import seeded
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays
from uema.agent.common.saved_state import as_arrays, under, within
from uema.agent.components import Components, built, by_name
from uema.agent.probe import Observation, Probe
from uema.lifecycle.contract import Event
from uema.lifecycle.organism.columns import RowBuilder


class _ReadOnly(Mapping[str, Array]):
    def __init__(self, row: Arrays) -> None:
        self._row = row

    def __getitem__(self, name: str) -> Array:
        view = self._row[name].view()
        view.flags.writeable = False
        return view

    def __iter__(self) -> Iterator[str]:
        return iter(self._row)

    def __len__(self) -> int:
        return len(self._row)


class NumpyProbe(Probe):
    """A probe that never calls torch, and so is spared the seeding of its random numbers."""


class Probes:
    """Shows each tick to the probes. It also sums each scalar column of a probe or a drive, whose
    mean is the metric `NAME.COLUMN`."""

    version = 1

    def __init__(self, components: Components, world: World) -> None:
        self.components = components
        self.each: list[Probe] = []
        #: By metric: the sum since the last lesson was set, and the number of its terms.
        self._sums: Arrays = {}
        self.configure(world)

    def configure(self, world: World) -> None:
        """Follow the components' settings. A probe that they add is new."""
        context, had = self.components.context, by_name(self.each)
        self.each = [
            had[name] if name in had else built(context, plugins.PROBE, name, Probe)
            for name in plugins.chosen(plugins.PROBE, context.settings.mind)
        ]
        for probe in self.each:
            probe.configure(context.settings)
            if probe.name not in had or world.model is not self._model:
                probe.watch(world)
        self.world: World = world
        self._model: object = world.model
        self._averaged = {
            f"{owner.name}.{name.removeprefix(f'{owner.name}_')}": name
            for owner in (*self.components.drives, *self.each)
            for name, column in owner.columns().items()
            if not column.axes
        }
        self._sums = {metric: self._sums.get(metric, np.zeros(2)) for metric in self._averaged}

    def columns(self) -> list[Columns]:
        return [
            {name: replace(column, export="probe") for name, column in probe.columns().items()}
            for probe in self.each
        ]

    def observe(self, row: Arrays, rows: RowBuilder, streams: RandomStreams) -> list[Event]:
        """Completes the row."""
        tick, events = int(row["tick"]), list[Event]()
        if self.world.model is not self._model:  # The body has grown.
            self.configure(self.world)

        def log(kind: str, details: dict[str, Any]) -> None:
            events.append(Event(tick, kind, details))

        for probe in self.each:
            with ExitStack() as stack:
                if not isinstance(probe, NumpyProbe):
                    stack.enter_context(torch.no_grad())
                    stack.enter_context(seeded(streams, f"probe {probe.name}", tick))
                logs = partial(log, probe.event_kind)
                seen = Observation(_ReadOnly(row), self.world, self.components, logs)
                rows.put(row, probe.observe(seen))
        rows.require_whole(row)
        for metric, name in self._averaged.items():
            if np.isfinite(row[name]):
                self._sums[metric] += (row[name], 1)
        return events

    def means(self) -> dict[str, float]:
        """Of the ticks since the last call."""
        sums, self._sums = self._sums, {metric: np.zeros(2) for metric in self._sums}
        return {metric: float(total / count) for metric, (total, count) in sums.items() if count}

    def state(self) -> Arrays:
        return under("each", save_components(self.each)) | under("sums", as_arrays(self._sums))

    def restore(self, state: Arrays) -> None:
        load_components(self.each, within("each", state))
        self._sums = {name: state.get(f"sums/{name}", np.zeros(2)).copy() for name in self._sums}
