"""The real organism, with its recording held in memory."""

from functools import reduce
from unittest import mock

import numpy as np

from uema.agent.scene_settings import defaults_at_birth
from uema.lifecycle.config.development_settings import PRESETS
from uema.lifecycle.config.settings import Config
from uema.lifecycle.organism.organism import Organism
from uema.lifecycle.organism.sleep import SleepCycle

#: A two-jointed arm under a fixed camera, with a time step that does not divide a tick.
ARM = """<mujoco><option timestep="0.003"/><worldbody>
  <geom type="plane" size="1 1 .1" rgba=".5 .55 .6 1"/><camera name="above" pos="0 0 1"/>
  <body name="a" pos="0 0 .05"><joint name="j1" axis="0 0 1" range="-90 90" damping=".1"/>
    <geom type="capsule" fromto="0 0 0 .2 0 0" size=".035" rgba=".9 .5 .1 1"/>
    <body pos=".2 0 0"><joint name="j2" axis="0 0 1" range="-120 120" damping=".1"/>
      <geom type="capsule" fromto="0 0 0 .15 0 0" size=".03" rgba=".9 .5 .1 1"/></body></body>
  <body name="puck" pos="-.2 .2 .05"><freejoint/><geom size=".05" rgba=".1 .2 .9 1"/></body>
  </worldbody><actuator><motor joint="j1" gear="5" ctrlrange="-1 1"/>
  <position joint="j2" kp="5" ctrlrange="-2 2"/></actuator></mujoco>"""


def config(settings=None, preset="tiny"):
    """In the nursery, unless the settings name a scene."""
    tree = {"preset": preset}
    usual = defaults_at_birth((settings or {}).get("scene.name", "nursery"), from_file=False)
    for key, value in (usual | PRESETS[preset] | (settings or {})).items():
        *groups, name = key.split(".")
        reduce(lambda table, group: table.setdefault(group, {}), groups, tree)[name] = value
    return Config.model_validate(tree)


def unbroken_sleep():
    """Pain wakes no one. Whether a twitch hurts is decided by where the day left the limbs."""
    advance = SleepCycle.advance
    return mock.patch.object(
        SleepCycle,
        "advance",
        lambda self, row, *rest: advance(self, row | {"pain": np.zeros(1)}, *rest),
    )


class Life:
    def __init__(self, settings=None, model=None, parallel=False, preset="tiny"):
        self.settings, self.preset, self.moments, self.first_kept = settings or {}, preset, [], 0
        self.organism = Organism(config(settings, preset), self, model, parallel)

    def read(self, columns, start, stop):
        assert self.first_kept <= start < stop <= len(self.moments)
        assert all(self.organism.columns[name].export == "always" for name in columns)
        rows = [moment.row for moment in self.moments[start:stop]]
        return {name: np.stack([row.get(name, np.nan) for row in rows]) for name in columns}

    def kept(self):
        return [(self.first_kept, len(self.moments))]

    def live(self, ticks):
        for _ in range(ticks):
            self.moments.append(self.organism.step())
        return self

    def branch(self, changes=None, parallel=False):
        twin = Life(self.settings, self.organism.model, parallel, self.preset)
        twin.moments, twin.first_kept = list(self.moments), self.first_kept
        twin.organism.restore(self.organism.state())
        return twin.change(changes) if changes else twin

    def change(self, changes):
        self.settings = self.settings | changes
        self.organism.reconfigure(config(self.settings, self.preset))
        return self

    def events(self, kind):
        return [event for moment in self.moments for event in moment.events if event.kind == kind]

    def __getitem__(self, column):
        return np.stack([moment.row[column] for moment in self.moments])


def assert_same(first, second):
    for name in first.organism.columns:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)
    states = first.organism.state(), second.organism.state()
    assert states[0].keys() == states[1].keys()
    for name, array in states[0].items():
        assert array.tobytes() == states[1][name].tobytes(), name
