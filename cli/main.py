"""The `uema-agent` command. Any failure is one line: status 2 for wrong input, else 1."""

import os
import sys
from collections.abc import Sequence

import click

from uema.cli import experimenting, housekeeping, inner_life, living, querying, showing
from uema.cli.completion import offer_completions
from uema.cli.examples import epilog
from uema.cli.options import home_option
from uema.cli.printing import printable
from uema.lifecycle.errors import InputError, LifeError
from uema.storage.errors import BadRequestError, StorageError

_EPILOG = """\b
Example:
  uema-agent start ada --until coherence

\b
Completion in bash (or zsh_source, or fish_source):
  eval "$(_UEMA_AGENT_COMPLETE=bash_source uema-agent)"
"""


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_EPILOG,
)
@click.version_option(package_name="uema-agent")
@home_option
def uema_agent() -> None:
    """Raise a simulated infant for one unbroken lifetime, and branch any moment of it."""


for module in (living, querying, inner_life, experimenting, showing, housekeeping):
    for command in module.COMMANDS:
        command.epilog = epilog(str(command.name))
        offer_completions(command)
        uema_agent.add_command(command)


def run(arguments: Sequence[str]) -> int:
    try:
        status = uema_agent.main(arguments or ["--help"], "uema-agent", standalone_mode=False)
        return status if isinstance(status, int) else 0
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except (InputError, BadRequestError) as error:
        return _fail(str(error), 2)
    except (LifeError, StorageError, OSError) as error:
        return _fail(str(error), 1)
    except click.Abort:
        return _fail("interrupted", 1)
    except Exception as error:
        if os.environ.get("UEMA_TRACEBACK"):
            raise
        return _fail(f"{type(error).__name__}: {error} (UEMA_TRACEBACK=1 shows where)", 1)


def main() -> None:
    sys.exit(run(sys.argv[1:]))


def _fail(message: str, status: int) -> int:
    click.echo(f"error: {printable(' '.join(message.splitlines()))}", err=True)
    return status
