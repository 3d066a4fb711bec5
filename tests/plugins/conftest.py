import os
import shutil
import subprocess
import sys

import pytest

from tests.support.lives import ARM
from tests.support.shell import ROOT

EXAMPLES = ROOT / "examples" / "plugins"


@pytest.fixture(scope="session")
def built_examples(tmp_path_factory):
    """A folder into which pip has installed every example, from copies, without a network."""
    folder = tmp_path_factory.mktemp("examples")
    sources = [*EXAMPLES.iterdir(), ROOT / "examples" / "add_a_sense"]
    copies = [shutil.copytree(each, folder / "sources" / each.name) for each in sources]
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *options, *copies], check=True)
    return folder / "site"


@pytest.fixture
def on_path(monkeypatch):
    """Puts a folder on the path of this process, and of those that it starts."""

    def add(folder):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    return add


@pytest.fixture
def examples(built_examples, on_path):
    on_path(built_examples)


@pytest.fixture
def quick(tmp_path):
    """A small body, and little for the rest of the mind to learn."""
    (tmp_path / "arm.xml").write_text(ARM)
    mind = {"updates": 1, "token_updates": 0, "candidates": 1}
    return {"body": {"model": str(tmp_path / "arm.xml"), "eye_pixels": 8}, "mind": mind}
