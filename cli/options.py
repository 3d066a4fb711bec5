"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from uema.storage.home import Home

PATH = click.Path(path_type=Path)
TICK = click.IntRange(0, 10**15)
MOMENT = "NAME[@TICK|@STAGE]"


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
config_option = click.option("--config", "config_file", type=PATH, help="Settings in TOML or YAML.")
set_option = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Give a setting; repeatable."
)


def chosen_home(context: click.Context) -> "Home":
    from uema.lifecycle.lives.names import usual_home

    chosen = context.meta.get("home")
    return usual_home(Path(chosen) if chosen else None)


def with_home(command: Callable[..., Any]) -> Callable[..., Any]:
    """Pass the home as the first argument. `--home` may stand before or after the command."""

    @home_option
    @wraps(command)
    def wrapper(**options: Any) -> Any:
        home = chosen_home(click.get_current_context())
        try:
            return command(home, **options)
        finally:
            home.database.close()

    return wrapper
