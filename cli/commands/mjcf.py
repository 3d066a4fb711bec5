"""`uema-agent mjcf`."""

from pathlib import Path

import click

from uema.cli.options import MOMENT, PATH, set_option, with_home
from uema.cli.printing import RELIVING, progress_bar, say
from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.reports import mjcf as models
from uema.storage.home import Home


@click.command()
@click.argument("output", metavar="OUT.xml|OUT.mjz", type=PATH)
@click.option(
    "--from", "moment", metavar=MOMENT, help="Take it from a life, and not from settings."
)
@click.option("--age", metavar="MONTHS", help="From 1 to 24. [default: the scene's]")
@click.option("--scene", metavar="NAME", help="As for `start`. [default: crib]")
@click.option("--seed", metavar="N", help="Seed of the toys' layout. [default: 0]")
@click.option("--config", "config_file", type=PATH, help="Settings in TOML or YAML.")
@set_option
@with_home
def mjcf(
    home: Home,
    output: Path,
    moment: str | None,
    age: str | None,
    scene: str | None,
    seed: str | None,
    config_file: Path | None,
    assignments: tuple[str, ...],
) -> None:
    """Write the body at any age, in its scene, as a plain MuJoCo model."""
    options = {"body.age_months": age, "scene.name": scene, "seed": seed}
    changes = configuration.changes_given(config_file, options, assignments)
    if moment is not None and changes:
        raise InputError("a life has its own settings; give --from or settings, and not both")
    models.check(output)
    if moment is None:
        archive = models.at_birth(changes)
    else:
        with progress_bar(RELIVING) as on_progress:
            archive = models.of_life(lineage_at(home, moment), on_progress)
    say(f"Wrote {' and '.join(map(str, models.write(output, archive)))}")
