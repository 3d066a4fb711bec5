"""What `make` installs, and from where. pip itself is run by `make` and `make lowest`."""

import shutil
import socket
import subprocess
import sys
import threading
import tomllib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from packaging.requirements import Requirement

from tests.support.shell import ROOT
from tests.tools import install


@pytest.fixture
def machine(monkeypatch):
    def become(system="Linux", processor="x86_64", version="2.28", python="3.11.0"):
        facts = {"system": system, "machine": processor, "python_version": python}
        facts |= {"mac_ver": (version,), "libc_ver": ("glibc" if version else "", version)}
        for name, value in facts.items():
            monkeypatch.setattr(install.platform, name, lambda value=value: value)

    become()
    return become


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (("Linux", "aarch64", "2.39", "3.14.2"), None),
        (("Darwin", "arm64", "14.0"), None),
        (("Darwin", "arm64", "13.6.1"), "macOS 13.6.1 on arm64"),
        (("Darwin", "x86_64", "15.1"), "macOS 15.1 on x86_64"),
        (("Linux", "x86_64", "2.17"), "with glibc 2.17"),
        (("Linux", "x86_64", ""), "without glibc"),
        (("Linux", "x86_64", "2.39", "3.15.0a1"), "Python 3.11 to 3.14"),
        (("Linux", "x86_64", "2.39", "3.9.18"), "PYTHON=python3.11"),
    ],
)
def test_a_platform_without_wheels_is_named(machine, facts, message):
    machine(*facts)
    assert message in install.unsupported() if message else install.unsupported() is None


@pytest.fixture
def indexes(tmp_path):
    (tmp_path / "torch").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    with server, socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sockets = {"sound": server.socket, "silent": silent, "closed": closed}
        yield {name: f"http://127.0.0.1:{s.getsockname()[1]}" for name, s in sockets.items()}
        server.shutdown()


@pytest.mark.parametrize(
    ("index", "has_gpu", "is_asked"),
    [
        ("sound", False, True),
        ("sound", True, False),
        ("silent", False, False),
        ("closed", False, False),
    ],
)
def test_the_cpu_build_is_tried_where_it_fits_and_the_install_goes_on_without_it(
    machine, indexes, tmp_path, monkeypatch, index, has_gpu, is_asked
):
    (tmp_path / "bin").mkdir()
    scripts = {
        "pip": f'echo "$@" >>"{tmp_path}/calls"; case "$*" in *-index*) exit 1;; esac',
        "nvidia-smi": f"exit {int(not has_gpu)}",
    }
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(install, "INDEX_SECONDS", 0.1 if index == "silent" else 60)
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path), "view", "--torch-index", indexes[index]])
    install.main()
    calls = (tmp_path / "calls").read_text().splitlines()
    *tried, last = (call for call in calls if "--dry-run" not in call)
    assert [f"--index-url {indexes[index]} torch" in call for call in tried] == [True] * is_asked
    assert last.endswith("[view]") and "--index-url" not in last


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_test_installs_the_rest_after_make_start(tmp_path):
    def extras(target):
        command = ["make", "--dry-run", target, f"VENV={tmp_path}"]
        lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
        return {e for line in lines if "install.py" in line for e in line.split()[-1].split(",")}

    assert extras("start") == {"view"}
    (tmp_path / ".installed-view").touch()
    declared = tomllib.loads(install.PROJECT)["project"]["optional-dependencies"]
    assert extras("start") == set() and extras("test") == set(declared)


def test_every_requirement_has_a_pin_that_fits_and_the_product_names_its_lowest_versions():
    project = tomllib.loads(install.PROJECT)["project"]
    groups = project["optional-dependencies"] | {"": project["dependencies"]}
    pins = dict(
        line.split("==") for line in (ROOT / "constraints.txt").read_text().lower().splitlines()[1:]
    )
    lowest = dict(line.split("==") for line in install.lowest_versions())
    for group, lines in groups.items():
        for wanted in map(Requirement, lines):
            assert pins[wanted.name] in wanted.specifier
            assert group == "dev" or lowest[wanted.name] in wanted.specifier
