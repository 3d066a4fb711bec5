"""The columns of a real package's probe, drive and sense, with the package and without it."""

from contextlib import closing

import numpy as np
import pytest
import xarray

from tests.support.plugin_packages import SENSE, Site
from uema import api

SOURCE = f"""{SENSE}
from uema.agent.common.columns import Column
from uema.agent.goals.drives import Drive
from uema.agent.probe import Probe

class Heights(Probe):
    def axes(self):
        return {{"edge": ("top", "bottom")}}

    def columns(self):
        return {{"heights": Column("How high each toy is", ("edge", "toy"), unit="m")}}

    def observe(self, seen):
        middle = seen.world.data.xpos[seen.world.survey.toy_parts, 2]
        return {{"heights": [middle + 1, middle]}}

class Content(Drive):
    pass
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")
    with closing(Site(tmp_path / "site")) as site:
        groups = {"probes": {"heights": "Heights"}, "drives": {"content": "Content"}}
        site.install(source=SOURCE, senses={"clock": "clock"}, **groups)
        yield site


def test_a_branchs_plug_ins_are_recorded_and_read_without_their_package(real, site, tmp_path):
    schedule = [{"tick": 8, "set": {"scene.without": ["ball"], "components.clock.rate": 3}}]
    settings = {"preset": "tiny", "body.senses": ["clock"], "schedule": schedule}
    settings["scene.name"] = "nursery"
    parent = api.start_life("parent", settings, real.path).live(12)
    mind = parent.config()["mind"]
    added = {f"mind.{k}": [*mind[k], v] for k, v in (("probes", "heights"), ("drives", "content"))}
    child = parent.branch("child", at=5, settings=added).live(12)
    with child.agent(at=10) as agent:
        assert agent.step(2).equals(child.episodes(True).sel(tick=[10, 11]))
    site.remove()

    assert real.json("compare", "parent", "child")["parted"][0]["first_difference"] is None
    real("export", "child", tmp_path / "child.zarr", "--truth")
    for episodes in (child.episodes(True), xarray.load_dataset(tmp_path / "child.zarr")):
        heights = episodes.heights.sel(edge="bottom", drop=True)
        assert heights.units == "m" and heights[:5].isnull().all()
        assert heights[5:].equals(episodes.truth_toys.sel(xyz="z", drop=True)[5:])
        assert np.flatnonzero(episodes.content_reward == 0).tolist() == list(range(5, 12))
        rates = (episodes.sense_clock[1:, 0] / episodes.time[1:]).values
        assert rates == pytest.approx([1] * 7 + [3] * 4, rel=1e-2)
