"""The viewer's page with a sample of its answers built in."""

import json
from collections.abc import Sequence

import numpy as np

from uema.cli.viewer import documents
from uema.cli.viewer.assets import asset
from uema.lifecycle.pictures.album import Album
from uema.lifecycle.revival import OnProgress
from uema.storage.lineage import Lineage
from uema.storage.records import Json

_DREAMS, _PICTURE = 12, (800, 500)


def report_page(
    lineage: Lineage, others: Sequence[Lineage], moments: int, on_progress: OnProgress
) -> str:
    album, name = Album(lineage), lineage.life.name
    life: Json = documents.life(album) | {"state": "report", "tick": lineage.tick}
    # The last one leaves room for what it imagined there.
    ticks = _spread(0, max(lineage.tick - 22, 0), moments if lineage.tick else 0)
    dreams = _spread(1, len(life["dreams"]), min(_DREAMS, len(life["dreams"])))
    answers = {
        "family": [life, *map(documents.outline, others)],
        f"life/{name}": life,
        f"skin/{name}": documents.skin(album),
        **{f"learning/{each.life.name}": documents.learning(each) for each in (*others, lineage)},
        **{f"dream/{name}/{number}": documents.dream(album, number) for number in dreams},
    }
    for done, tick in enumerate(ticks, start=1):
        answers[f"moment/{name}/{tick}"] = documents.moment(album, tick, _PICTURE)
        answers[f"imagery/{name}/{tick}"] = documents.imagery(album, tick)
        on_progress(done, len(ticks))
    # With no "<" in it, nothing that a user named can end the script element.
    built_in = json.dumps({"answers": answers, "ticks": ticks, "dreams": dreams})
    built_in = built_in.replace("<", "\\u003c")
    head, tail = asset("index.html").split('<script src="page.js"></script>')
    style = f"<style>{asset('page.css')}</style>"
    scripts = (f"window.REPORT = {built_in};", asset("plotly.js"), asset("page.js"))
    head = head.replace('<link rel="stylesheet" href="page.css">', style)
    return head + "".join(f"<script>{script}</script>" for script in scripts) + tail


def _spread(first: int, last: int, count: int) -> list[int]:
    return sorted(set(np.linspace(first, last, count).astype(int).tolist()))
