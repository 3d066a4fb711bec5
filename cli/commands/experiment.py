"""`uema-agent experiment`."""

import textwrap
from pathlib import Path

import click

from uema.cli.options import PATH, json_option, with_home
from uema.cli.printing import say, say_json
from uema.cli.study_runner import (
    WIDTH,
    claim_lines,
    jobs_option,
    open_workers,
    ray_option,
    refuse_unfinished,
    run_study,
    verdict_lines,
)
from uema.lifecycle import outputs
from uema.lifecycle.errors import unknown
from uema.lifecycle.studies.cohort_member import Result
from uema.lifecycle.studies.experiments.protocols import PROTOCOLS
from uema.storage.home import Home
from uema.storage.records import Json

#: Development used none of the seeds from here on.
FIRST_SEED = 100
SEEDS, QUICK_SEEDS = 6, 2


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
        say_json(listed) if as_json else say(*(line for e in listed for line in claim_lines(e)))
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
            say(*textwrap.wrap(warning, WIDTH, subsequent_indent="  "), err=True)
    chosen = range(first_seed, first_seed + (seeds or (QUICK_SEEDS if quick else SEEDS)))
    summaries: list[Json] = []
    results: dict[str, Result] = {}
    with open_workers(home, jobs, ray) as workers:
        for name, stem in stems.items():
            found = findings.run_experiment(
                name, PROTOCOLS[name], chosen, quick, lambda s: run_study(home, s, workers, False)
            )
            publishing.publish(found, stem)
            summaries.append(found.summary())
            results |= {life: result for life, (_, result) in found.lives.items()}
            wrote = f"Wrote {stem}.json, .csv, .pdf and .png"
            say(*verdict_lines(summaries[-1]), wrote, err=as_json)
    if as_json:
        say_json(summaries if len(which) > 1 or "all" in which else summaries[0])
    refuse_unfinished(results)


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
