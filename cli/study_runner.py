"""What `cohort` and `experiment` share: their workers, and verdicts in words."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import click

from uema.cli.cohort_display import cohort_display
from uema.cli.printing import brief, say, table
from uema.lifecycle import resources
from uema.lifecycle.errors import LifeError
from uema.lifecycle.lives import loader
from uema.lifecycle.studies import cohort as cohorts
from uema.lifecycle.studies import ray_workers
from uema.lifecycle.studies.cohort_member import Result
from uema.lifecycle.studies.study import Study
from uema.lifecycle.studies.workers import LocalWorkers, Workers
from uema.storage.home import Home
from uema.storage.records import Json

WIDTH = 96

jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 256), help="Lives at a time. [default: by cores and memory]"
)
ray_option = click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")


@contextmanager
def open_workers(home: Home, jobs: int | None, address: str | None) -> Iterator[Workers]:
    if address is None:
        yield LocalWorkers(jobs or resources.default_jobs())
    else:
        with ray_workers.connected(address, home, jobs) as workers:
            yield workers


def run_study(home: Home, study: Study, workers: Workers, reassess: bool) -> dict[str, Result]:
    with cohort_display(len(study.members)) as on_progress:
        results = cohorts.run_study(home, study, workers, reassess, on_progress)
    today = loader.environment()["uema-agent"]
    by_remark = defaultdict(list)
    for name, result in results.items():
        versions = (f"uema-agent {v}, and this is {today}" for v in result.versions - {today})
        for remark in (*versions, *result.changed_plugins):
            by_remark[remark].append(name)
    for remark, names in sorted(by_remark.items()):
        say(
            f"{len(names)} of {len(results)} lives, such as {names[0]}, were lived wholly or "
            f"partly under {remark}",
            err=True,
        )
    return results


def claim_lines(summary: Json) -> list[str]:
    verdict = f"{summary['verdict']}. " if summary["verdict"] else ""
    reason = textwrap.wrap(summary["reason"] or "", WIDTH)
    return [f"{summary['experiment']}: {verdict}{summary['claim']}.", *(f"  {r}" for r in reason)]


def verdict_lines(summary: Json) -> list[str]:
    rows = [(summary["measure"], summary["effect"], summary["interval"])]
    rows += [(name, c["effect"], c["interval"]) for name, c in summary["controls"].items()]
    lines = claim_lines(summary)
    lines += [f"  {line}" for line in table([("", "effect", "95% interval"), *rows])]
    lines.append(f"  The smallest effect of interest is {summary['smallest']}.")
    if summary["without_effect"]:
        lines.append(f"  Seeds that gave no effect: {brief(summary['without_effect'])}")
    return lines + [f"  {life} is {outcome}" for life, outcome in summary["not_done"].items()]


def refuse_unfinished(results: dict[str, Result]) -> None:
    if unfinished := [name for name, result in results.items() if result.problem]:
        raise LifeError(
            f"{len(unfinished)} of {len(results)} lives are unfinished ({unfinished[0]}: "
            f"{results[unfinished[0]].problem}); run the study again to go on"
        )
