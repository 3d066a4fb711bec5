"""The page's own files, and the chart library from its Python package."""

from functools import cache
from importlib import resources

from plotly.offline import get_plotlyjs

_SCRIPTS = ("basics", "timeline", "moment", "imagery", "charts", "page")


@cache
def asset(name: str) -> str:
    if name == "plotly.js":
        return str(get_plotlyjs())
    parts = [f"{part}.js" for part in _SCRIPTS] if name == "page.js" else [name]
    folder = resources.files(__package__) / "page"
    return "\n".join((folder / part).read_text("utf-8") for part in parts)
