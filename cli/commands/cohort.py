"""`uema-agent cohort`."""

from pathlib import Path

import click

from uema.cli.options import PATH, with_home
from uema.cli.printing import say
from uema.cli.study_runner import (
    jobs_option,
    open_workers,
    ray_option,
    refuse_unfinished,
    run_study,
    verdict_lines,
)
from uema.lifecycle import outputs
from uema.lifecycle.output_kinds import COHORT_COLUMNS, COHORT_TABLE
from uema.lifecycle.studies import cohort as cohorts
from uema.lifecycle.studies.study import read_study
from uema.storage.home import Home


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
    with open_workers(home, jobs, ray) as workers:
        results = run_study(home, study, workers, reassess)
    outputs.write_csv(output, COHORT_TABLE, [COHORT_COLUMNS, *cohorts.tidy_rows(study, results)])
    say(f"Wrote {output}")
    cohorts.refuse_unknown_figures(study, results)
    if study.contrast:
        found = findings.contrasted(study, study.contrast, results)
        publishing.publish_verdict(found, stem)
        say(*verdict_lines(found.summary()), f"Wrote {stem}.json, .pdf and .png")
    refuse_unfinished(results)
