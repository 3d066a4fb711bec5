"""`uema-agent start`."""

from pathlib import Path

import click

from uema.agent.common.vocabulary import STAGES
from uema.cli.daemon_state import detach_daemon, say_state
from uema.cli.options import config_option, name_argument, set_option, with_home
from uema.lifecycle import interrupts, resources
from uema.lifecycle.config import configuration
from uema.lifecycle.daemon import control, loop, wall_clock
from uema.lifecycle.daemon.run import Run
from uema.lifecycle.lives import birth
from uema.lifecycle.lives.names import checked_name, find_life, tick_or_stage
from uema.storage.home import Home
from uema.storage.lineage import Lineage


@click.command()
@name_argument
@click.option("--body", metavar="mimo|SCENE.xml", help="MIMo, or any actuated MJCF file.")
@click.option(
    "--scene", metavar="NAME", help="crib, toybox, nursery, den or playroom. [default: crib]"
)
@click.option("--preset", metavar="NAME", help="tiny, small or master. [default: small]")
@click.option("--seed", metavar="N", help="Seed of every random stream. [default: 0]")
@config_option
@set_option
@click.option("--until", metavar="TICK|STAGE", help="Commit and stop there.")
@click.option("--for", "duration", metavar="8h", help="Stop after this much wall-clock time.")
@click.option("--device", metavar="cpu|cuda", help="[default: as last time, and cpu at birth]")
@click.option("--detach", is_flag=True, help="Live in the background.")
@click.option("--quiet", is_flag=True, help="Show no progress.")
@with_home
def start(
    home: Home,
    name: str,
    body: str | None,
    scene: str | None,
    preset: str | None,
    seed: str | None,
    config_file: Path | None,
    assignments: tuple[str, ...],
    until: str | None,
    duration: str | None,
    device: str | None,
    detach: bool,
    quiet: bool,
) -> None:
    """Give birth to a life, or let it go on."""
    from uema.cli.live_display import LiveDisplay

    with wall_clock.signals_raising_flags() as flags:
        with interrupts.interrupting():
            options = {"body.model": body, "scene.name": scene, "preset": preset, "seed": seed}
            options["daemon.device"] = device
            changes = configuration.changes_given(config_file, options, assignments)
            goal = None if until is None else tick_or_stage(until)
            known = find_life(home, name)
            display = LiveDisplay(known.name if known else checked_name(name), quiet)
            run = Run(
                tick=goal if isinstance(goal, int) else None,
                stage=goal if isinstance(goal, str) else None,
                seconds=None if duration is None else wall_clock.parse_duration(duration),
                settings=configuration.daemon_settings(changes),
                parallel=resources.usable_cores() > 1,
                on_report=display.report,
                on_event=display.event,
            )
            if known is None:
                run.refuse_endless(configuration.config_at_birth(changes), STAGES[0], 0)
            life = birth.ensure_life(home, name, changes, display.dry_run)
            if known is None:
                display.birth(Lineage.of(home, life).events(["birth"])[0].details)
            control.refuse_running(home, life, to_go_on=True)
            if detach:
                detach_daemon(home, life, run)
                say_state(home, life)
                return
        with display.showing():
            life, reason = loop.live(home, life, run, flags)
        display.line(f"{life.name} stopped at tick {life.tick}, in {life.stage}: {reason}")
