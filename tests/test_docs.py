import re

from tests.support.shell import ROOT
from tests.tools.settings_reference import pages
from uema.cli.main import COMMANDS
from uema.lifecycle.config import configuration
from uema.lifecycle.studies.study import read_study


def toml_examples(page, folder):
    text = (ROOT / "docs" / page).read_text()
    for number, example in enumerate(re.findall(r"```toml\n(.*?)```", text, re.DOTALL)):
        (folder / f"{number}.toml").write_text(example)
        yield folder / f"{number}.toml"


def test_the_tables_of_settings_are_current():
    assert [p.name for p, text in pages().items() if p.read_text() != text] == [], "make reference"


def test_the_examples_are_valid(tmp_path):
    [example] = toml_examples("configuration.md", tmp_path)
    assert configuration.config_at_birth(configuration.changes_from_file(example)).seed == 3
    assert [len(read_study(f).members) for f in toml_examples("cohorts.md", tmp_path)] == [5, 10, 6]


def test_the_studies_are_valid():
    for file in (ROOT / "studies").glob("*.toml"):
        for member in read_study(file).members:
            assert configuration.config_at_birth(member.changes).preset == "small"


def test_every_command_is_documented():
    page = (ROOT / "docs" / "commands.md").read_text()
    assert [name for name in COMMANDS if not re.search(rf"`{name}\b", page)] == []
