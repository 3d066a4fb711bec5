"""Running a study, and its table of results."""

import fcntl
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from uema.lifecycle.errors import InputError, LifeError, unknown
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import find_life
from uema.lifecycle.reports.scoring import matches
from uema.lifecycle.studies.cohort_checks import StudyChecker
from uema.lifecycle.studies.cohort_member import MemberPlan, Result
from uema.lifecycle.studies.study import Study
from uema.lifecycle.studies.workers import Job, Workers
from uema.storage.home import Home

#: Told the results so far, by life, and the ticks lived of the most that the study can take.
OnCohortProgress = Callable[[dict[str, Result], int, int], None]


def run_study(
    home: Home, study: Study, workers: Workers, reassess: bool, on_progress: OnCohortProgress
) -> dict[str, Result]:
    """Do what is left of a study. One life that fails does not stop the others."""
    plans, checker = MemberPlan.of_all(home, study), StudyChecker()
    for plan in plans:
        checker.check(plan)
    results = {
        plan.member.name: result
        for plan in plans
        if not reassess and (result := plan.finished_result())
    }
    waiting = [index for index, plan in enumerate(plans) if plan.member.name not in results]
    for plan in {plans[index].member.arm: plans[index] for index in waiting}.values():
        plan.dry_run()
    total = sum(member.ticks for member in study.members)
    running: set[int] = set()
    with _claimed(home, [plans[index].member.name for index in waiting]), ExitStack() as ending:
        ending.callback(workers.call_off)
        while waiting or running:
            while waiting and len(running) < workers.room:
                running.add(waiting[0])
                workers.begin(Job(home.path, home.database_url, study, waiting.pop(0)))
            ticks = sum(member.ticks for member in study.members if member.name in results)
            on_progress(results, ticks + sum(_lived(plans[index]) for index in running), total)
            for index, answer in workers.finished().items():
                if isinstance(answer, InputError):
                    raise answer
                running.remove(index)
                # A file may have been edited, or a life replaced, while the study ran.
                checker.check(plans[index])
                results[plans[index].member.name] = answer
    on_progress(results, total, total)
    return results


@contextmanager
def _claimed(home: Home, names: list[str]) -> Iterator[None]:
    """Keep other studies from these lives. Each has one byte of a file, to lock until the end."""
    if not names:
        yield
        return
    home.create()
    places = {int(hashlib.sha256(name.encode()).hexdigest()[:15], 16): name for name in names}
    with (home.path / "cohort.lock").open("ab") as file:
        # In one order, so that of two studies that begin together one gets all.
        for place in sorted(places):
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
            except (BlockingIOError, PermissionError):
                raise LifeError(
                    f"another cohort or experiment is raising {places[place]!r}; "
                    "run this again when that has ended"
                ) from None
        yield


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


def _lived(plan: MemberPlan) -> int:
    life = find_life(plan.home, plan.member.name)
    tick = queries.status(plan.home, life)["tick"] if life else plan.first_tick
    return max(0, min(int(tick), plan.last_tick) - plan.first_tick)
