"""What the page asks for, as JSON. Pictures are data URIs, so that a report can hold them too."""

import base64
import io
import shlex

import numpy as np
from PIL import Image

from uema.agent.readings import TOUCH_UNIT, Array, Arrays
from uema.agent.vocabulary import STAGES, Kind, Mode
from uema.cli.wording import story
from uema.lifecycle import configuration, curves, minds, queries
from uema.lifecycle.branching import config_at
from uema.lifecycle.pictures import drawing
from uema.lifecycle.pictures.album import Album
from uema.storage.errors import MissingEpisodesError
from uema.storage.lineage import Lineage
from uema.storage.records import Json, plain

#: Pixels of the picture from outside: while scrubbing, and at rest.
QUICK, SHARP = (480, 300), (1200, 750)
_SKIN_PIXELS, _MASK_PIXELS = 420, 192


def outline(lineage: Lineage) -> Json:
    """What a timeline is drawn from."""
    status = queries.status(lineage.home, lineage.life)
    is_whole = lineage.tick == lineage.life.tick
    marks = [
        {"tick": entry["tick"], "kind": entry["kind"], "text": story(entry)}
        | ({"stage": entry["stage"]} if entry["kind"] == "stage" else {})
        for entry in queries.history(lineage)
    ]
    return {
        **{key: status[key] for key in ("name", "state", "parent", "branch_tick")},
        "tick": status["tick"] if is_whole else lineage.tick,
        "committed_tick": lineage.tick,
        "events": marks,
    }


def life(album: Album) -> Json:
    lineage = album.lineage
    settings = configuration.flattened(config_at(lineage))
    return outline(lineage) | {
        "settings": {key: configuration.as_word(value) for key, value in settings},
        "dreams": [dream["tick"] for dream in queries.dreams(lineage)] if album.has_eyes else [],
        "minds": minds.minds(lineage),
    }


def learning(lineage: Lineage) -> Json:
    shares = {
        mind["id"]: curves.binned(lineage.metric(f"specialist.{mind['id']}.share"), 60)
        for mind in minds.minds(lineage)[1:]
    }
    return {"curves": curves.curves(lineage), "shares": shares}


def skin(album: Album) -> Json | None:
    if "touch" not in album.recording.layout:
        return None
    found = album.portraitist(0).skin_map(_SKIN_PIXELS)
    grey = 185 + 50 * np.nan_to_num(found.shades)
    picture = np.stack([grey, grey + 3, grey + 9, 255 * np.isfinite(found.shades)], -1)
    return {
        "picture": _uri(picture.astype(np.uint8)),
        "size": found.shades.shape[::-1],
        "sites": found.sites.round(1).tolist(),
    }


def moment(album: Album, tick: int, size: tuple[int, int], row: Arrays | None = None) -> Json:
    """`row` is given for a tick that is not committed yet."""
    name, branch_tick = album.lineage.life.name, min(tick, album.lineage.tick)
    found = {
        "tick": tick,
        "branch": f"uema-agent branch {shlex.quote(f'{name}@{branch_tick}')} NEW",
    }
    try:
        row = row or album.row(tick)
    except MissingEpisodesError as error:
        return found | {"missing": str(error)}
    pictures: Json = {name: _uri(row[name]) for name in ("eye_left", "eye_right") if name in row}
    if album.has_eyes:
        pictures["masks"] = _uri(drawing.masks(row["slot_mask"], row["self_label"], _MASK_PIXELS))
    pictures["outside"] = _uri(album.portraitist(tick).picture(row["truth_pose"], *size), "JPEG")
    if "touch" in row:
        newtons = TOUCH_UNIT * np.expm1(row["touch"][:, 0].astype(float))
        felt = {"pressure": newtons, "precision": row["skin_precision"].astype(float)}
        found |= {name: values.round(2).tolist() for name, values in felt.items()}
    figures = ("asleep", "gate", "surprise", "wellness", "specialist_share")
    return found | {
        "pictures": pictures,
        "stage": STAGES[int(row["stage"])],
        "mode": None if np.isnan(row["mode"]) else Mode(int(row["mode"])).name.lower(),
        "goal": None if np.isnan(row["goal"]) else Kind(int(row["goal"])).name.lower(),
        **{name: plain(row[name]) for name in figures},
    }


def imagery(album: Album, tick: int) -> Json | None:
    try:
        found = album.imagery(tick)
    except MissingEpisodesError:
        return None
    if found is None:
        return None
    rows = {
        name: list(map(_uri, getattr(found, name))) for name in ("imagined", "perceived", "seen")
    }
    return rows | {"tick": tick, "checkpoint_tick": found.checkpoint_tick}


def dream(album: Album, number: int) -> Json:
    found = album.dream(number)
    return {
        "number": number,
        "tick": found.tick,
        "twitch": found.twitch,
        "frames": list(map(_uri, found.frames[::2])),
        "memories": [{"tick": tick, "picture": _uri(eye)} for tick, eye in found.memories.items()],
    }


def _uri(pixels: Array, kind: str = "PNG") -> str:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind, quality=88)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(content.getvalue()).decode()}"
