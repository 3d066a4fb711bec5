"""Asking before something is removed."""

import click

from uema.cli.printing import say
from uema.lifecycle.errors import LifeError


def confirmed(question: str) -> bool:
    try:
        if click.confirm(question):
            return True
    except click.Abort:
        click.echo()
        raise LifeError("nothing was removed; --yes goes ahead without asking") from None
    say("Nothing was removed.")
    return False
