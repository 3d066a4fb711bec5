"""What `plugins` lists: every component that is installed, with its settings."""

from importlib import metadata

from uema.agent import plugins
from uema.agent.plugins import Seam
from uema.lifecycle.config import plugin_settings
from uema.lifecycle.config.setting_types import Setting, settings_of
from uema.lifecycle.config.settings import Config
from uema.lifecycle.lives import loader, plugin_packages
from uema.storage.records import Json


def installed_plugins() -> list[Json]:
    """Imports each plug-in, but no built-in component. One that cannot be used has a `problem`."""
    return [
        _described(seam, entry)
        for seam in plugins.SEAMS
        for entry in sorted(plugins.installed(seam), key=lambda entry: entry.name)
    ]


def _described(seam: Seam, entry: metadata.EntryPoint) -> Json:
    group: Setting | None = None
    problem, is_built_in = None, plugins.is_built_in(entry)
    if is_built_in:
        group = settings_of(Config).find(plugin_settings.GROUP).child(entry.name)
    elif entry.name in seam.built_in:
        problem = plugin_settings.name_problem(seam, entry.name)
    else:
        try:
            group = plugin_settings.group_of(seam, entry.name)
            loader.require_base_class(seam, entry.name)
            problem = plugin_settings.name_problem(seam, entry.name)
        except ValueError as error:
            problem = str(error)
    return plugin_packages.record_of(seam, entry) | {
        "built_in": is_built_in,
        "setting": seam.setting,
        "problem": problem,
        "settings": [
            {
                "key": leaf.key,
                "default": leaf.schema.get("default"),
                "values": leaf.allowed(),
                "fixed": leaf.fixed,
                "description": leaf.schema.get("description", ""),
            }
            for leaf in (group.leaves() if group else ())
        ],
    }
