"""`make wheel-check`: build the wheel, and live a short life from it outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("agent", "api", "cli", "lifecycle", "migrations", "specialists", "storage")
STAGES = ["contingency", "dynamics", "imagination", "coherence"]


def install_wheel(folder):
    """A new environment with the wheel alone, which borrows its dependencies from this one."""
    source = folder / "source"
    leave_out = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=leave_out)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
    venv.create(folder / "venv")
    python = folder / "venv" / "bin" / "python"
    wheel = next(folder.glob("*.whl"))
    subprocess.run([*pip, "--python", python, "install", "--no-deps", wheel], check=True)
    shutil.rmtree(source)
    # The .pth files of a folder that is added this way do not run, so the checkout stays unseen.
    site = next(folder.glob("venv/lib/*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for module in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        assert (site / "uema" / module.relative_to(ROOT)).exists(), f"{module} is not in the wheel"
    return python.with_name("uema-agent")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = install_wheel(folder)
        variables = {k: v for k, v in os.environ.items() if not k.startswith(("UEMA_", "PYTHON"))}

        def uema(*arguments):
            line = [command, "--home", folder / "home", *arguments]
            return subprocess.check_output(line, cwd=folder, env=variables, text=True)

        uema("start", "--body", "mimo", "--preset", "tiny", "--until", "200")
        history = json.loads(uema("history", "--json"))
        assert [entry["stage"] for entry in history if entry["kind"] == "stage"] == STAGES
        assert json.loads(uema("dreams", "--json")), "it has not dreamt"
        uema("branch", "default@150", "twin")
        uema("start", "twin", "--until", "200", "--quiet")
        parent, twin = json.loads(uema("list", "--json"))
        assert parent["digest"] == twin["digest"]
        uema("report", "--moments", "2")
        assert "window.REPORT" in (folder / "default.html").read_text()
        print(uema("verify"), end="")


if __name__ == "__main__":
    main()
