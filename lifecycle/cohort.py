"""Running a study on local processes, one life in each, and its table of results."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from uema.lifecycle import queries
from uema.lifecycle.cohort_member import Result, Upbringing, matches
from uema.lifecycle.errors import InputError, unknown
from uema.lifecycle.names import find_life
from uema.lifecycle.study import Study
from uema.storage.home import Home

COLUMNS = ("study", "arm", "seed", "life", "outcome", "tick", "figure", "value")
#: Told the results so far, by life, and the ticks lived of the most that the study can take.
OnCohortProgress = Callable[[dict[str, Result], int, int], None]


def run_study(
    home: Home, study: Study, jobs: int, reassess: bool, on_progress: OnCohortProgress
) -> dict[str, Result]:
    """Do what is left of a study. One life that fails does not stop the others."""
    plans = Upbringing.of_all(home, study)
    for plan in plans:
        plan.check()
    results = {
        plan.member.name: result
        for plan in plans
        if not reassess and (result := plan.finished_result())
    }
    waiting = [index for index, plan in enumerate(plans) if plan.member.name not in results]
    for plan in {plans[index].member.arm: plans[index] for index in waiting}.values():
        plan.rehearse()
    total = sum(member.ticks for member in study.members)
    running: dict[Connection, tuple[Upbringing, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                index = waiting.pop(0)
                receiver, process = _spawn(home, study, index)
                running[receiver] = plans[index], process
            ticks = sum(member.ticks for member in study.members if member.name in results)
            on_progress(results, ticks + sum(_lived(plan) for plan, _ in running.values()), total)
            ready = wait(list(running), timeout=1)
            for receiver in [receiver for receiver in running if receiver in ready]:
                plan, process = running.pop(receiver)
                results[plan.member.name] = _collect(receiver, process)
    finally:
        for _, process in running.values():
            process.terminate()
        for _, process in running.values():
            process.join()
    on_progress(results, total, total)
    return results


def tidy_rows(study: Study, results: dict[str, Result]) -> list[Sequence[Any]]:
    """One row for each life and figure. A figure that a life lacks has an empty value."""
    figures = dict.fromkeys(
        name for member in study.members for name in results[member.name].figures
    )
    return [
        (study.name, m.arm, m.seed, m.name, r.outcome, r.tick, name, r.figures.get(name))
        for m in study.members
        for r in [results[m.name]]
        for name in figures or [""]
    ]


def refuse_unknown_figures(study: Study, results: dict[str, Result]) -> None:
    """Which figures there are shows only once a life has been assessed."""
    available = {name for result in results.values() for name in result.available}
    for pattern in study.figures:
        if available and not any(matches(name, pattern) for name in available):
            raise unknown("figure", pattern, sorted(available))


def _spawn(home: Home, study: Study, index: int) -> tuple[Connection, BaseProcess]:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    arguments = (home.path, home.database_url, study, index, sender)
    process = context.Process(target=_work, args=arguments)
    process.start()
    sender.close()
    return receiver, process


def _collect(receiver: Connection, process: BaseProcess) -> Result:
    try:
        answer: Result | InputError = receiver.recv()
    except EOFError:
        process.join()
        return Result("unfinished", problem=f"its process ended with status {process.exitcode}")
    finally:
        receiver.close()
    process.join()
    if isinstance(answer, InputError):
        raise answer
    return answer


def _lived(plan: Upbringing) -> int:
    life = find_life(plan.home, plan.member.name)
    tick = queries.status(plan.home, life)["tick"] if life else plan.first_tick
    return max(0, min(int(tick), plan.last_tick) - plan.first_tick)


def _work(path: Path, url: str | None, study: Study, index: int, sender: Connection) -> None:
    # Ctrl-C reaches the parent too, which then ends each worker in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    answer: Result | InputError
    try:
        answer = Upbringing.of_all(Home(path, url), study)[index].finish()
    except InputError as error:
        answer = InputError(f"{study.members[index].name}: {error}")
    except Exception as error:
        answer = Result("unfinished", problem=str(error) or type(error).__name__)
    with suppress(BrokenPipeError):  # The parent was killed.
        sender.send(answer)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
