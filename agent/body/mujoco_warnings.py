"""Passes what MuJoCo warns of while it works for a body to the logger `uema.mujoco`."""

import logging
import re
from collections import Counter
from collections.abc import Callable

import mujoco

LOGGER = logging.getLogger("uema.mujoco")


class WarningsTo:
    """A context. MuJoCo has one handler for the whole process, so it is only borrowed."""

    def __init__(self, handler: Callable[[str], None]) -> None:
        self._handler = handler

    def __enter__(self) -> None:
        self._before = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(self._handler)

    def __exit__(self, *_: object) -> None:
        mujoco.set_mju_user_warning(self._before)


def without_time(message: str) -> str:
    return " ".join(re.sub(r"Time = [\d.]+", "", message).split())


class WarningLog:
    """A warning may come on every tick. Each kind is logged the 1st, 10th, 100th... time."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def __call__(self, message: str) -> None:
        kind = re.sub(r"\d+", "", message)
        self._counts[kind] += 1
        if (count := self._counts[kind]) == 10 ** (len(str(count)) - 1):
            times = f" ({count:,} times so far)" if count > 1 else ""
            LOGGER.warning("MuJoCo: %s%s", " ".join(message.split()), times)
