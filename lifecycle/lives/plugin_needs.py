"""The plug-ins that a config needs, and the refusal to run a life without them."""

from collections.abc import Iterable

from uema.agent import plugins
from uema.lifecycle.config import plugin_settings
from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives import plugin_packages
from uema.lifecycle.lives.plugin_history import Key, Records, last_record, missing_among
from uema.lifecycle.lives.plugin_packages import release, title
from uema.storage.lineage import Lineage


class UnusablePluginError(LifeError):
    """A life needs a plug-in that is missing, or that cannot work with it."""


def installed(config: Config) -> Records:
    return {
        key: plugin_packages.record(*key) or plugin_packages.unknown_record(*key)
        for key in plugin_settings.switched_on(config)
    }


def require(lineage: Lineage, config: Config, since: int, until: float = float("inf")) -> None:
    """Refuse unless the plug-ins of the config, and of its schedule in that range, can be used."""
    keys = [*plugin_settings.switched_on(config), *plugin_settings.scheduled(config, since, until)]
    require_installed(lineage, keys)
    for seam, name in dict.fromkeys(keys):
        try:
            plugin_settings.model_of(seam, name)
            if stored := plugin_settings.tables(config).get(name):
                plugin_settings.completed(seam, name, stored, {})
        except InputError as error:
            was, now = last_record(lineage, (seam, name)), plugin_packages.record(seam, name)
            since_then = f", which is now {release(now)}" * (was != now)
            raise UnusablePluginError(
                f"{lineage.life.name!r} cannot use {title(was)}{since_then}: {error}"
            ) from error


def require_installed(lineage: Lineage, keys: Iterable[Key]) -> None:
    if gone := [key for key in dict.fromkeys(keys) if not plugins.entries(*key)]:
        is_optional = all(seam in plugins.SWITCHABLE for seam, _ in gone)
        other_way = f", or branch from a checkpoint with another {gone[0][0].setting}" * is_optional
        raise UnusablePluginError(
            f"{lineage.life.name!r} cannot be run: {missing_among(lineage, gone)}; "
            f"install {'it' if len(gone) == 1 else 'them'}{other_way}"
        )
