"""The cores and memory that this process may use, within the limits of its control groups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
#: A grown `small` life takes 1.4 GB.
_BYTES_A_LIFE = 1.5e9
#: That is with two processes. Each further one adds at most this.
_BYTES_A_WORKER = 0.5e9


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, round(min(allowed or 1, cores())))


def default_jobs() -> int:
    """As many lives as there are cores and memory for."""
    return max(1, min(usable_cores(), int(_usable_memory() / _BYTES_A_LIFE)))


def default_workers() -> int:
    """As many processes of one life as there are cores and memory for."""
    further = (_usable_memory() - _BYTES_A_LIFE) // _BYTES_A_WORKER
    return max(1, min(usable_cores(), 2 + int(further)))


def _usable_memory() -> float:
    return min(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), memory_bytes())


def cores() -> float:
    """Infinite where there is no quota."""
    quotas = [*_numbers("", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((quota / period for quota, period in quotas if quota > 0), default=math.inf)


def memory_bytes() -> float:
    """Infinite where there is no limit."""
    limits = [*_numbers("", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    return min((limit for (limit,) in limits), default=math.inf)


def _numbers(controller: str, *names: str) -> Iterator[list[int]]:
    """What these files hold in our group and in each above it. Version 2 names no controller."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in (_ROOT / controller / level for level in (group, *group.parents)):
                # A container hides the levels above its own, and `max` means no limit.
                with suppress(OSError, ValueError):
                    yield [int(w) for name in names for w in (folder / name).read_text().split()]
