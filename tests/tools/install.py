"""What `make` installs with: the project and some of its extras, into a virtual environment.

It runs before anything is installed, and on a Python that is too old it must still say so.
"""

import argparse
import platform
import re
import shutil
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]
PROJECT = (ROOT / "pyproject.toml").read_text()
#: Those for which the pinned torch has wheels.
PLATFORMS = (
    "Linux with glibc 2.28 or later on x86-64 or ARM64, or macOS 14 or later on Apple silicon"
)
INDEX_SECONDS = 5


def numbers(version):
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def unsupported():
    """Why the pinned versions cannot be installed here, if so."""
    first, beyond = re.search(r'requires-python = ">=(.+),<(.+)"', PROJECT).groups()
    if not numbers(first) <= numbers(platform.python_version()) < numbers(beyond):
        return (
            f"uema-agent needs Python 3.{numbers(first)[1]} to 3.{numbers(beyond)[1] - 1}, not "
            f"{platform.python_version()}; name another, as in `make start PYTHON=python{first}`"
        )
    system, machine = platform.system(), platform.machine()
    if system == "Darwin":
        system, version = "macOS", platform.mac_ver()[0]
        fits = machine == "arm64" and numbers(version) >= (14,)
    else:
        library, release = platform.libc_ver()
        version = f"with glibc {release}" if library == "glibc" else "without glibc"
        fits = machine in ("x86_64", "aarch64") and numbers(version) >= (2, 28)
    if not fits:
        return f"uema-agent needs {PLATFORMS}, and this is {system} {version} on {machine}"
    return None


def lowest_versions():
    """Each requirement of pyproject.toml that has a lowest version, pinned to it."""
    declared = re.findall(r'"([\w-]+)(?:\[\w+])?>=([\d.]+)', PROJECT.partition("[project]")[2])
    return [f"{name}=={lowest}" for name, lowest in declared]


def has_gpu():
    tool = shutil.which("nvidia-smi")
    return bool(tool) and subprocess.run([tool, "-L"], capture_output=True).returncode == 0


def answers(index):
    """In a thread, since a socket's timeout counts anew for each of a host's addresses."""
    answered = threading.Event()

    def ask():
        with suppress(OSError, ValueError), urllib.request.urlopen(f"{index.rstrip('/')}/torch/"):
            answered.set()

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(INDEX_SECONDS)
    return answered.is_set()


def install_cpu_torch(pip, index):
    """PyPI's torch for Linux cannot be imported without its CUDA wheels."""
    at_hand = [*pip, "--no-deps", "--no-index", "--dry-run", "torch"]
    if subprocess.run(at_hand, capture_output=True).returncode == 0:
        return
    print(f"There is no GPU here, so torch's CPU build is looked for at {index}", flush=True)
    if not answers(index) or subprocess.call([*pip, "--no-deps", "--index-url", index, "torch"]):
        print(
            "It cannot be had from there, so pip takes the torch that it finds. PyPI's brings over "
            "2 GB of CUDA libraries, and runs on the CPU all the same.",
            flush=True,
        )


def link_packages(venv):
    """Show the folders under their `uema` names to tools that only read files, such as Pyright.

    An editable install maps them with an import hook, which only Python itself can follow.
    """
    links = ROOT / ".links"
    (links / "uema").mkdir(parents=True, exist_ok=True)
    for folder in re.findall(r'^"uema\.\w+" = "(\w+)"$', PROJECT, re.MULTILINE):
        if not (link := links / "uema" / folder).is_symlink():
            link.symlink_to(Path("..", "..", folder))
    for site_packages in venv.glob("lib/python*/site-packages"):
        (site_packages / "uema_agent_links.pth").write_text(f"{links}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("extras", help="separated by commas")
    parser.add_argument("--torch-index", default="", help="of CPU builds; none if empty")
    parser.add_argument("--lowest", action="store_true", help="the lowest declared versions")
    options = parser.parse_args()
    if unsupported():
        sys.exit(f"error: {unsupported()}")
    if not (options.venv / "bin" / "pip").exists():
        print(f"Making {options.venv}", flush=True)
        subprocess.check_call([sys.executable, "-m", "venv", options.venv])
    pins = ROOT / "constraints.txt"
    if options.lowest:
        pins = options.venv / "lowest.txt"
        pins.write_text("\n".join(lowest_versions()))
    pip = [options.venv / "bin" / "pip", "install", "--constraint", pins]
    if options.torch_index and platform.system() == "Linux" and not has_gpu():
        install_cpu_torch(pip, options.torch_index)
    subprocess.check_call([*pip, "--editable", f"{ROOT}[{options.extras}]"])
    link_packages(options.venv)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit("error: interrupted")
