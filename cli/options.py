"""Options that several commands share."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import platformdirs

from uema.storage.home import Home

PATH = click.Path(path_type=Path)
TICK = click.IntRange(0, 10**15)


def _remember_home(context: click.Context, _parameter: click.Parameter, path: str | None) -> None:
    if path == "":
        raise click.BadParameter("it is empty")
    if path is not None:
        context.meta["home"] = path


home_option = click.option(
    "--home",
    metavar="FOLDER",
    expose_value=False,
    callback=_remember_home,
    help="The data folder. [default: $UEMA_HOME, or the user's data folder]",
)
name_argument = click.argument("name", default="default")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
set_option = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Give a setting; repeatable."
)


def with_home(command: Callable[..., Any]) -> Callable[..., Any]:
    """Pass the home as the first argument. `--home` may stand before or after the command."""

    @home_option
    @wraps(command)
    def wrapper(**options: Any) -> Any:
        chosen = click.get_current_context().meta.get("home") or os.environ.get("UEMA_HOME")
        path = Path(chosen) if chosen else platformdirs.user_data_path("uema-agent")
        home = Home(path, os.environ.get("UEMA_DATABASE_URL"))
        try:
            return command(home, **options)
        finally:
            home.database.close()

    return wrapper
