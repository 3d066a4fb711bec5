"""A carer from a package, in a stored life."""

import gymnasium
import numpy as np
import pytest

from tests.support.stimuli import CARD, digest
from uema.api import InputError, LifeError
from uema.api.testing import BrokenRule, check_plugin

SOURCE = """
from uema.agent.interfaces import Carer, Settings, setting

class Teaser(Carer):
    class Settings(Settings):
        every: int = setting(5, "Ticks between two moves.")
        fails_at: int = setting(-1, "The tick on which it raises.")
        nonsense_at: int = setting(-1, "The tick on which it remembers what cannot be stored.")

    def arrange(self, care):
        care.memory.setdefault("moves", 0)
        care.log(did="came in")

    def act(self, care):
        if care.tick % self.settings.every == 0:
            care.memory["moves"] += 1
            side = care.random().uniform(-0.1, 0.1) + care.truth.hands[0, 1]
            care.move("card", (0.3, side, 0.2 + care.memory["moves"] / 100), ticks=3)
        if care.tick == self.settings.nonsense_at:
            care.memory["word"] = "boo"
        assert care.tick != self.settings.fails_at, "bad luck"

class Teaser2(Teaser):
    version = 2

class Upgraded(Teaser2):
    def upgrade(self, memory, version):
        return {"moves": memory["moves"] + 100}

class Forgetful(Carer):
    count = 0

    def act(self, care):
        self.count += 1
        care.move("card", (0.3, 0, self.count / 1000))
"""
ON = {"scene.carers": ["teaser"]}


@pytest.fixture
def install(site, on_path):
    on_path(site.path)

    def version(kind="Teaser", number="1.0"):
        site.install("teasing", number, SOURCE, carers={"teaser": kind})

    version()
    return version


def heights(life):
    return life.episodes(truth=True).truth_toys.sel(toy="card", xyz="z").values


def test_a_life_with_a_carer_is_resumed_and_branched_exactly(install, born, real):
    whole, pieces = born("whole", ON).live(25), born("pieces", ON).live(12).live(25)
    assert heights(whole)[-1] == pytest.approx(0.25)
    assert digest(whole) == digest(pieces) == digest(whole.branch("twig", at=16).live(25))
    assert whole.config()["components"]["teaser"]["every"] == 5
    for name in ("whole", "twig"):
        assert [(e["tick"], e["did"]) for e in real.events(name, "carer")] == [(0, "came in")]
    assert "the carer 'teaser' (teasing 1.0)" in real("status", "whole")
    listed = {each["name"]: each for each in real.json("plugins")}
    assert listed["routine"]["built_in"] and listed["teaser"]["setting"] == "scene.carers"
    assert listed["teaser"]["settings"][0]["key"] == "components.teaser.every"


def test_a_schedule_and_a_config_file_switch_it_on_and_off(install, born, real, tmp_path):
    ada = born("ada", {"schedule": [{"tick": 10, "set": ON}], "components.teaser.every": 2}).live(
        20
    )
    assert np.ptp(heights(ada)[:11]) < 1e-6 < np.ptp(heights(ada)[11:])
    (tmp_path / "off.toml").write_text("preset = 'tiny'\nreseed = 1\n[scene]\ncarers = []\n")
    real("branch", "ada@15", "off", "--config", tmp_path / "off.toml", "--set=reseed=2")
    changes = [(e["tick"], e["change"]) for e in real.events("off", "plugin")]
    assert changes == [(10, "added"), (15, "removed")]
    config = real.json("config", "off")
    assert config["reseed"] == 2 and "teaser" not in config["components"]
    (tmp_path / "arm.xml").write_text((tmp_path / "arm.xml").read_text().replace(".035", ".04"))
    (tmp_path / "other.toml").write_text("body.model = 'arm.xml'")
    assert "is not the model" in real.refused(
        "branch", "ada", "b", "--config", tmp_path / "other.toml"
    )


def test_a_carer_that_fails_is_named_and_loses_nothing(install, born):
    ada = born("ada", ON | {"components.teaser.fails_at": 45})
    with pytest.raises(LifeError, match=r"kept as at tick 45: .*teaser.*bad luck.*line"):
        ada.live(50)
    mended = ada.branch("mended", settings={"components.teaser.fails_at": -1}).live(50)
    assert mended.episodes().checksum.equals(born("calm", ON).live(50).episodes().checksum)
    with pytest.raises(InputError, match=r"'teaser' failed at tick 3: .*'word' is 'boo'"):
        born("early", ON | {"components.teaser.nonsense_at": 3})


def test_it_acts_in_an_assessment_and_in_gymnasium(install, born, tmp_path):
    ada = born("ada", ON | {"components.teaser.fails_at": 60})
    with pytest.raises(ValueError, match="'teaser' failed at tick 60"):
        ada.assess("slots.mean_iou")
    body, scene = {"model": tmp_path / "arm.xml"}, {"toys": [CARD], "carers": ["teaser"]}
    env = gymnasium.make("uema.agent.body.gym:Infant-v0", body=body, scene=scene)
    env.reset(seed=0)
    infos = [env.step(np.zeros(2, np.float32))[-1] for _ in range(9)]
    assert infos[-1]["truth_toys"][1, 2] == pytest.approx(0.22)


def test_a_missing_or_changed_package(install, site, born, real):
    ada = born("ada", ON).live(10)
    install("Teaser2", "2.0")
    with pytest.raises(LifeError, match="'teaser' has changed: it has no upgrade from version 1"):
        ada.live(20)
    install("Upgraded", "2.1")
    assert heights(ada.live(20))[-1] == pytest.approx(1.24)
    site.remove("teasing")
    with pytest.raises(LifeError, match=r"\(teasing 2.1\) is not installed.*another scene.carers"):
        ada.live(30)
    real("report", "ada", "--output", real.path.parent / "ada.html")
    assert ada.branch("alone", settings={"scene.carers": []}).live(25).tick == 25


def test_the_contract_finds_a_carer_that_keeps_state_of_its_own(install, quick):
    settings = quick | {"scene.toys": [CARD]}
    install("Forgetful")
    with pytest.raises(BrokenRule, match=r"'restore'.*care\.memory"):
        check_plugin("teaser", settings=settings, rules=["restore"])
