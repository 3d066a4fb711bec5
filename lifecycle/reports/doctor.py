"""What `doctor` reports."""

import json
import subprocess
import sys
from contextlib import suppress
from importlib import metadata

from uema.agent import plugins
from uema.agent.common.cache_folder import graphs_folder
from uema.lifecycle import resources
from uema.lifecycle.lives import loader, plugin_packages, queries
from uema.storage.errors import StorageError
from uema.storage.home import Home
from uema.storage.records import Json
from uema.storage.schema import REVISIONS

# In a process of its own, so that a library that crashes on import is reported like any problem.
_IMPORT_CHECK = """
import json, mujoco, torch
print(json.dumps([torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]))
"""


def diagnose(home: Home) -> Json:
    problems = []
    environment = loader.environment()
    processor = environment.pop("processor")
    del environment["threads"], environment["device"]
    check = subprocess.run(
        [sys.executable, "-P", "-c", _IMPORT_CHECK], capture_output=True, text=True
    )
    if check.returncode:
        said = check.stderr.strip().rpartition("\n")[2] or f"status {check.returncode}"
        problems.append(f"torch or mujoco cannot be imported: {said}")
    database: Json = {"location": str(home.database), "state": "not created yet"}
    lives: list[Json] = []
    try:
        if home.open(may_rebuild=False):
            home.database.check_integrity()
            lives = queries.family(home)
            states = [life["state"] for life in lives]
            database |= {"state": "ok", "schema": REVISIONS[-1]}
            database["lives"] = {state: states.count(state) for state in sorted(set(states))}
    except StorageError as error:
        database["state"] = "unusable"
        problems.append(str(error))
    return {
        "versions": environment | {name: metadata.version(name) for name in ("zarr", "sqlalchemy")},
        "device": {
            "processor": processor,
            "cores": resources.usable_cores(),
            "gpus": [] if check.returncode else json.loads(check.stdout.splitlines()[-1]),
        },
        "home": {"path": str(home.path), "free_bytes": home.free_bytes()},
        "graphs": _graphs(),
        "database": database,
        "plugins": [
            plugin_packages.record_of(seam, entry)
            for seam in plugins.SEAMS
            for entry in plugins.installed(seam)
            if not plugins.is_built_in(entry)
        ],
        "plugins_of_lives": [
            {"life": life["name"]} | plugin
            for life in lives
            for plugin in life["plugins"]
            if life["state"] != "deleted"
        ],
        "problems": problems,
    }


def _graphs() -> Json:
    folder, sizes = graphs_folder(), []
    for path in folder.rglob("*.graph"):
        with suppress(OSError):
            sizes.append(path.stat().st_size)
    return {"path": str(folder), "count": len(sizes), "bytes": sum(sizes)}
