import ast
import builtins
import re
from fnmatch import fnmatchcase
from functools import cache

import pytest
from pydantic import BaseModel

from tests.support.shell import ROOT
from tests.tools.settings_reference import pages
from uema.cli.main import COMMANDS
from uema.lifecycle.config import configuration
from uema.lifecycle.config.settings import Config
from uema.lifecycle.studies.study import read_study

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGES = ("agent", "api", "cli", "lifecycle", "migrations", "specialists", "storage")
FOLDERS = (*PACKAGES, "docs", "examples", "studies", "tests")
#: Classes that Python and our dependencies define.
FOREIGN = {"Path", *dir(builtins)}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def code_spans(page):
    return re.findall(r"`([^`]+)`", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@cache
def defined_in(file):
    """Its classes, functions and constants, and each class's members as `Class.member`."""

    def names(body):
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from (f"{node.name}.{member}" for member in names(node.body))
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                yield node.name
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                for target in getattr(node, "targets", None) or [node.target]:
                    yield from (each.id for each in ast.walk(target) if isinstance(each, ast.Name))

    return set(names(ast.parse(file.read_text()).body))


def setting_keys(model, prefix=""):
    for name, value in model:
        yield prefix + name
        if isinstance(value, BaseModel):
            yield from setting_keys(value, f"{prefix}{name}.")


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


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


@each_page
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@each_page
def test_the_files_that_are_named_exist(page):
    paths = re.findall(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w/.-]*[\w/]", page.read_text())
    missing = [path for path in paths if not (ROOT / path).exists() and "VERSION" not in path]
    tests = {file.name for file in (ROOT / "tests").rglob("test_*.py")}
    missing += [s for s in code_spans(page) if re.fullmatch(r"test_\w+\.py", s) and s not in tests]
    assert missing == []


@each_page
def test_the_classes_that_are_named_exist_where_they_are_said_to(page):
    files = [file for folder in (*PACKAGES, "examples") for file in (ROOT / folder).rglob("*.py")]
    known = FOREIGN.union(*map(defined_in, files))
    named = [re.match(r"[A-Z][a-z]\w*(\.\w+)?(?=$|\()", span) for span in code_spans(page)]
    assert [name[0] for name in named if name and name[0] not in known] == []
    placed = re.findall(r"`([\w.]+)`\s+in\s+`(\w+/[\w/]+\.py)`", prose(page))
    assert [(name, file) for name, file in placed if name not in defined_in(ROOT / file)] == []


@each_page
def test_the_settings_that_are_named_exist(page):
    keys = set(setting_keys(Config()))
    groups = "|".join({key.partition(".")[0] for key in keys if "." in key})
    named = [re.match(rf"(?:{groups})\.[a-z_.*]+(?=$|=| =)", span) for span in code_spans(page)]
    named = [name[0] for name in named if name and not name[0].endswith((".py", ".toml"))]
    named += re.findall(r"--set ([a-z_.]+)=", page.read_text())
    # A plug-in's own settings exist only where it is installed.
    built_in = {key for key in keys if key.startswith("components.")}
    named = [name for name in named if not is_of_a_plug_in(name, built_in, page)]
    assert [name for name in named if not any(fnmatchcase(key, name) for key in keys)] == []


def is_of_a_plug_in(name, built_in, page):
    group, _, rest = name.partition(".")
    component = rest.partition(".")[0]
    switched_on = re.search(
        rf"(mind|body|scene)\.\w+ ?= ?\W*{re.escape(component)}\b", page.read_text()
    )
    return group == "components" and f"components.{component}" not in built_in and switched_on
