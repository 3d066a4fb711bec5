"""All that exactness depends on besides the life itself, and what a change of it costs."""

import os
import platform
import re
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from uema.lifecycle.lives import plugin_history
from uema.storage.lineage import Lineage
from uema.storage.records import Json

#: Variables that make torch, MKL, OpenBLAS, NumPy or the C library choose other kernels.
_SWITCHES = (
    *("ATEN_CPU_CAPABILITY", "GLIBC_TUNABLES"),
    *("MKL_CBWR", "MKL_DEBUG_CPU_TYPE", "MKL_ENABLE_INSTRUCTIONS"),
    *("NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES", "OPENBLAS_CORETYPE"),
)
#: Virtual machines give one name to many chips, so their vector instructions are noted too.
_INSTRUCTIONS = ("fma", "avx", "avx2", "avx512f", "avx512_vnni", "amx_tile", "asimd", "sve", "sve2")
#: Recorded only when they are set. Any other key that is missing was not yet recorded.
_ONLY_IF_SET = ("preloaded", "stand_in")
_CPUINFO = Path("/proc/cpuinfo")


def current(device: str) -> dict[str, str | int]:
    found: dict[str, str | int] = dict(_installed())
    found |= {"processor": _processor(), "instructions": _instructions(), "threads": 1}
    found["device"] = device
    switches = [f"{name}={value}" for name in _SWITCHES if (value := os.environ.get(name))]
    found["switches"] = " ".join(switches) or "none"
    if preloaded := os.environ.get("LD_PRELOAD"):
        found["preloaded"] = Path(preloaded).name
    return found


def differences(then: Json, now: Json) -> dict[str, Json]:
    """What is known to differ, by key, as `from` and `to`."""
    known = [key for key in then | now if key in _ONLY_IF_SET or (key in then and key in now)]
    # Version 0.1 named an Arm chip only by its architecture.
    if then.get("processor") == platform.machine():
        known = [key for key in known if key != "processor"]
    return {
        key: {"from": then.get(key), "to": now.get(key)}
        for key in known
        if then.get(key) != now.get(key)
    }


def environments(lineage: Lineage) -> list[tuple[int, Json]]:
    """Each environment that the life was lived in, its plug-ins included, with its first tick."""
    found: dict[int, Json] = {}
    machine: Json = {}
    plugins: plugin_history.Records = {}
    for event in lineage.events(["birth", "branch", "environment", plugin_history.EVENT]):
        machine = event.details.get("environment", machine)
        if event.kind == plugin_history.EVENT:
            plugin_history.enter(plugins, event.details)
        found[event.tick] = machine | plugin_history.as_environment(plugins.values())
    return list(found.items())


def branchable(lineage: Lineage, now: Json) -> Json:
    """What can be branched for good, once the life has gone on under `now` from its last tick.

    `checkpoints` need no re-living. `ranges` are the first and last ticks of spans that can be
    lived again; the last tick is None for the one that begins here. A GPU is never exact.
    """
    kept = {file.start for file in lineage.files("checkpoint") if file.permanent}
    changes = environments(lineage)
    ends = [*(tick for tick, _ in changes[1:]), lineage.tick]
    on_cpu, ranges = now | {"device": "cpu"}, []
    for (start, then), end in zip(changes, ends, strict=True):
        if start < end and not differences(then, on_cpu):
            ranges.append([start, end])
    from_here = [[lineage.tick, None]] if now == on_cpu else []
    return {"checkpoints": sorted(kept | {lineage.tick}), "ranges": [*ranges, *from_here]}


@cache
def _installed() -> dict[str, str]:
    names = ("uema-agent", "torch", "mujoco", "numpy", "scipy", "onnxruntime", "onnx", "onnxscript")
    # On macOS the system's own library does the mathematics.
    libc = platform.mac_ver()[0] or " ".join(platform.libc_ver()).strip()
    versions = {name: metadata.version(name) for name in names}
    return versions | {"python": platform.python_version(), "libc": libc}


@cache
def _processor() -> str:
    if platform.system() == "Darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    arm_codes = (_cpuinfo("CPU implementer"), _cpuinfo("CPU part"))
    return _cpuinfo("model name") or " ".join((platform.machine(), *arm_codes)).strip()


@cache
def _instructions() -> str:
    offered = (_cpuinfo("flags") or _cpuinfo("Features")).split()
    return " ".join(name for name in _INSTRUCTIONS if name in offered)


def _cpuinfo(field: str) -> str:
    found = _CPUINFO.exists() and re.search(rf"^{field}\s*: (.+)", _CPUINFO.read_text(), re.M)
    return found[1] if found else ""
