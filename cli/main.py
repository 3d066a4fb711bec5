"""The `uema-agent` command. Any failure is one line: status 2 for wrong input, else 1.

It imports little, so that Ctrl-C is handled from the first moments.
"""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from uema.cli.examples import epilog
from uema.cli.options import home_option
from uema.lifecycle import interrupts
from uema.lifecycle.errors import InputError, LifeError, unknown
from uema.lifecycle.lives import graph_notices
from uema.storage.errors import BadRequestError, StorageError

_EPILOG = """\b
Example:
  uema-agent start ada --until coherence

\b
Completion in bash (or zsh_source, or fish_source):
  eval "$(_UEMA_AGENT_COMPLETE=bash_source uema-agent)"
"""

#: In the order of the help. Each is defined by the module of its name in `commands`.
COMMANDS = (
    *("start", "pause", "resume", "stop", "list", "status", "history", "logs", "config"),
    *("specialists", "dreams", "branch", "assess", "export", "compare", "cohort", "experiment"),
    *("view", "report", "video", "mjcf", "verify", "gc", "delete", "rebuild", "pack", "unpack"),
    *("doctor", "plugins", "bench"),
)


class _Commands(click.Group):
    """A command's module is imported only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        members = vars(importlib.import_module(f"uema.cli.commands.{cmd_name}")).values()
        command = next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)
        command.epilog = epilog(cmd_name)
        if ctx.resilient_parsing:
            from uema.cli.completion import offer_completions

            offer_completions(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            raise unknown("command", args[0], COMMANDS)
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_EPILOG,
)
@click.version_option(package_name="uema-agent")
@home_option
def uema_agent() -> None:
    """Raise a simulated infant for one unbroken lifetime, and branch any moment of it."""


def run(arguments: Sequence[str]) -> int:
    try:
        with graph_notices.told_to(_tell):
            status = uema_agent.main(arguments or ["--help"], "uema-agent", standalone_mode=False)
        return status if isinstance(status, int) else 0
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except (InputError, BadRequestError) as error:
        return _fail(str(error), 2)
    except (LifeError, StorageError, OSError) as error:
        return _fail(str(error), 1)
    except (click.Abort, KeyboardInterrupt):
        return _fail("interrupted", 1)
    except Exception as error:
        if os.environ.get("UEMA_TRACEBACK"):
            raise
        from uema.lifecycle.lives.plugin_packages import blame

        cause = blame(error) or f"{type(error).__name__}: {error}"
        return _fail(f"{cause} (UEMA_TRACEBACK=1 shows where)", 1)


def main() -> None:
    interrupts.interrupt_this_process()
    # What a command imports lives as long as it does, and need not be searched for garbage.
    gc.freeze()
    sys.exit(run(sys.argv[1:]))


def _tell(notice: str) -> None:
    from uema.cli.printing import printable

    context = click.get_current_context(silent=True)
    if not (context and context.params.get("quiet")):
        # While a panel or a bar is shown, `sys.stderr` is rich's, and writes above it.
        with suppress(OSError):
            print(printable(notice), file=sys.stderr)


def _fail(message: str, status: int) -> int:
    from uema.cli.printing import printable

    click.echo(f"error: {printable(' '.join(message.splitlines()))}", err=True)
    return status
