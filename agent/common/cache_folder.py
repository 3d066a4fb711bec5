"""Where things that are costly to make, and the same for every life, are kept on this machine."""

import os
from pathlib import Path

import platformdirs


def graphs_folder() -> Path:
    """The folder of the exported graphs, which may not exist yet. Deleting it loses only time."""
    chosen = os.environ.get("UEMA_CACHE")
    cache = Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("uema-agent")
    return cache.absolute() / "graphs"
