"""`cohort` and `experiment`."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from uema.cli.cohort_display import cohort_display
from uema.cli.options import PATH, json_option, with_home
from uema.cli.printing import brief, say, say_json, table
from uema.lifecycle import outputs, resources
from uema.lifecycle.errors import LifeError, unknown
from uema.lifecycle.lives import loader
from uema.lifecycle.output_kinds import COHORT_COLUMNS, COHORT_TABLE
from uema.lifecycle.studies import cohort as cohorts
from uema.lifecycle.studies import ray_workers
from uema.lifecycle.studies.cohort_member import Result
from uema.lifecycle.studies.experiments.protocols import PROTOCOLS
from uema.lifecycle.studies.study import Study, read_study
from uema.lifecycle.studies.workers import LocalWorkers, Workers
from uema.storage.home import Home
from uema.storage.records import Json

#: Development used none of the seeds from here on.
FIRST_SEED = 100
SEEDS, QUICK_SEEDS = 6, 2
_WIDTH = 96

jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 256), help="Lives at a time. [default: by cores and memory]"
)
ray_option = click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")


@click.command()
@click.argument("file", type=PATH)
@click.option("--output", type=PATH, help="The CSV to write. [default: FILE with .csv]")
@jobs_option
@ray_option
@click.option("--reassess", is_flag=True, help="Assess finished lives again.")
@with_home
def cohort(
    home: Home, file: Path, output: Path | None, jobs: int | None, ray: str | None, reassess: bool
) -> None:
    """Run a study of many lives, or finish what is left of it."""
    study = read_study(file)
    output = output or file.with_suffix(".csv")
    outputs.check(output, COHORT_TABLE)
    stem = output.with_name(f"{output.stem}-contrast")
    if study.contrast:
        from uema.lifecycle.studies.experiments import findings, publishing

        publishing.check_verdict(stem)
    with _workers(home, jobs, ray) as workers:
        results = _run(home, study, workers, reassess)
    outputs.write_csv(output, COHORT_TABLE, [COHORT_COLUMNS, *cohorts.tidy_rows(study, results)])
    say(f"Wrote {output}")
    cohorts.refuse_unknown_figures(study, results)
    if study.contrast:
        found = findings.contrasted(study, study.contrast, results)
        publishing.publish_verdict(found, stem)
        say(*_verdict_lines(found.summary()), f"Wrote {stem}.json, .pdf and .png")
    _refuse_unfinished(results)


@click.command()
@click.argument("which", nargs=-1)
@click.option("--seeds", type=click.IntRange(2, 100), help=f"How many. [default: {SEEDS}]")
@click.option("--first-seed", type=click.IntRange(0, 10**9), default=FIRST_SEED, show_default=True)
@click.option("--quick", is_flag=True, help="A smoke run of tiny lives.")
@click.option("--output", type=PATH, default="experiments", show_default=True, help="A folder.")
@jobs_option
@ray_option
@json_option
@with_home
def experiment(
    home: Home,
    which: tuple[str, ...],
    seeds: int | None,
    first_seed: int,
    quick: bool,
    output: Path,
    jobs: int | None,
    ray: str | None,
    as_json: bool,
) -> None:
    """Run an experiment, or `all` of them. With no name, list them."""
    if not which:
        listed = [_listed(name) for name in PROTOCOLS]
        say_json(listed) if as_json else say(*(line for e in listed for line in _claim_lines(e)))
        return
    if strange := [name for name in which if name not in (*PROTOCOLS, "all")]:
        raise unknown("experiment", strange[0], [*PROTOCOLS, "all"])
    from uema.lifecycle.studies.experiments import findings, publishing

    names = PROTOCOLS if "all" in which else which
    stems = {name: output / (name + "-quick" * quick) for name in names}
    outputs.make_folder(output)
    for stem in stems.values():
        publishing.check(stem)
    for name in stems:
        if reason := PROTOCOLS[name].gates.known_reason:
            warning = f"{name} cannot test its claim, so its verdict will be invalid. {reason}"
            say(*textwrap.wrap(warning, _WIDTH, subsequent_indent="  "), err=True)
    chosen = range(first_seed, first_seed + (seeds or (QUICK_SEEDS if quick else SEEDS)))
    summaries: list[Json] = []
    results: dict[str, Result] = {}
    with _workers(home, jobs, ray) as workers:
        for name, stem in stems.items():
            found = findings.run_experiment(
                name, PROTOCOLS[name], chosen, quick, lambda s: _run(home, s, workers, False)
            )
            publishing.publish(found, stem)
            summaries.append(found.summary())
            results |= {life: result for life, (_, result) in found.lives.items()}
            wrote = f"Wrote {stem}.json, .csv, .pdf and .png"
            say(*_verdict_lines(summaries[-1]), wrote, err=as_json)
    if as_json:
        say_json(summaries if len(which) > 1 or "all" in which else summaries[0])
    _refuse_unfinished(results)


@contextmanager
def _workers(home: Home, jobs: int | None, address: str | None) -> Iterator[Workers]:
    if address is None:
        yield LocalWorkers(jobs or resources.default_jobs())
    else:
        with ray_workers.connected(address, home, jobs) as workers:
            yield workers


def _run(home: Home, study: Study, workers: Workers, reassess: bool) -> dict[str, Result]:
    with cohort_display(len(study.members)) as on_progress:
        results = cohorts.run_study(home, study, workers, reassess, on_progress)
    today = loader.environment()["uema-agent"]
    for version in sorted({v for result in results.values() for v in result.versions} - {today}):
        names = [name for name, result in results.items() if version in result.versions]
        say(
            f"{len(names)} of {len(results)} lives, such as {names[0]}, were lived wholly or "
            f"partly under uema-agent {version}, and this is {today}",
            err=True,
        )
    return results


def _listed(name: str) -> Json:
    """What is known of an experiment before it runs."""
    protocol = PROTOCOLS[name]
    reason = protocol.gates.known_reason
    return {
        "experiment": name,
        "claim": protocol.claim,
        "verdict": "invalid" if reason else None,
        "reason": reason,
        "gates": protocol.gates.outcomes(None),
    }


def _claim_lines(summary: Json) -> list[str]:
    verdict = f"{summary['verdict']}. " if summary["verdict"] else ""
    reason = textwrap.wrap(summary["reason"] or "", _WIDTH)
    return [f"{summary['experiment']}: {verdict}{summary['claim']}.", *(f"  {r}" for r in reason)]


def _verdict_lines(summary: Json) -> list[str]:
    rows = [(summary["measure"], summary["effect"], summary["interval"])]
    rows += [(name, c["effect"], c["interval"]) for name, c in summary["controls"].items()]
    lines = _claim_lines(summary)
    lines += [f"  {line}" for line in table([("", "effect", "95% interval"), *rows])]
    lines.append(f"  The smallest effect of interest is {summary['smallest']}.")
    if summary["without_effect"]:
        lines.append(f"  Seeds that gave no effect: {brief(summary['without_effect'])}")
    return lines + [f"  {life} is {outcome}" for life, outcome in summary["not_done"].items()]


def _refuse_unfinished(results: dict[str, Result]) -> None:
    if unfinished := [name for name, result in results.items() if result.problem]:
        raise LifeError(
            f"{len(unfinished)} of {len(results)} lives are unfinished ({unfinished[0]}: "
            f"{results[unfinished[0]].problem}); run the study again to go on"
        )
