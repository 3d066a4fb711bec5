"""The page's own files, and the chart library from its Python package."""

from functools import cache
from importlib import resources

from plotly.offline import get_plotlyjs

_SCRIPTS = ("basics", "address", "timeline", "moment", "imagery", "charts", "transport", "page")
_STYLE, _SCRIPT = '<link rel="stylesheet" href="page.css">', '<script src="page.js"></script>'


@cache
def asset(name: str) -> str:
    if name == "plotly.js":
        return str(get_plotlyjs())
    parts = [f"{part}.js" for part in _SCRIPTS] if name == "page.js" else [name]
    folder = resources.files(__package__) / "page"
    return "\n".join((folder / part).read_text("utf-8") for part in parts)


def page_linking(query: str) -> str:
    """The page, which asks for its files with this query."""
    return _page(_STYLE.replace(".css", f".css{query}"), _SCRIPT.replace(".js", f".js{query}"))


def page_holding(script: str) -> str:
    """The page with its files built in, and this script before them."""
    scripts = (script, asset("plotly.js"), asset("page.js"))
    style = f"<style>{asset('page.css')}</style>"
    return _page(style, "".join(f"<script>{each}</script>" for each in scripts))


def _page(style: str, scripts: str) -> str:
    return asset("index.html").replace(_STYLE, style).replace(_SCRIPT, scripts)
