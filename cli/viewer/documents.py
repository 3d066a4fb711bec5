"""What the page asks for, as JSON. Pictures are data URIs, so that a report can hold them too."""

import base64
import io
import shlex
from pathlib import Path

import numpy as np
from PIL import Image

from uema.agent.common.readings import TOUCH_UNIT, Array, Arrays
from uema.agent.common.vocabulary import STAGES, Kind, Mode
from uema.cli.wording import story
from uema.lifecycle.config import configuration
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.branching import config_at
from uema.lifecycle.pictures import drawing
from uema.lifecycle.pictures.album import Album, NoImageryError, age_on
from uema.storage.errors import MissingEpisodesError
from uema.storage.lineage import Lineage
from uema.storage.records import Json, plain

#: Pixels of the picture from outside: while scrubbing, and at rest.
QUICK, SHARP = (480, 300), (1200, 750)
_SKIN_PIXELS, _MASK_PIXELS = 420, 192


def events(lineage: Lineage) -> list[Json]:
    return [
        {"tick": entry["tick"], "kind": entry["kind"], "text": story(entry)}
        | ({"stage": entry["stage"]} if entry["kind"] == "stage" else {})
        for entry in queries.history(lineage)
    ]


def life(album: Album, home: Path) -> Json:
    """What changes only with a commit. `home` is the home's path as the page is to show it."""
    lineage = album.lineage
    settings = configuration.flattened(config_at(lineage))
    parent = lineage.spans[-2].life if len(lineage.spans) > 1 else None
    return {
        "serial": lineage.life.serial,
        "committed_tick": lineage.tick,
        "parent": parent and parent.name,
        "branch_tick": lineage.life.branch_tick,
        "events": events(lineage),
        "settings": {key: configuration.as_word(value) for key, value in settings},
        "dreams": [dream["tick"] for dream in queries.dreams(lineage)] if album.has_eyes else [],
        # The page puts a tick between the two.
        "branch": [
            f"uema-agent branch {shlex.quote(lineage.life.name)}@",
            f" NEW --home {shlex.quote(str(home))}",
        ],
        # Its URL may hold a password, so the command leaves it to the environment.
        "has_database_url": bool(lineage.home.database_url),
    }


def skin(album: Album) -> Json | None:
    if "touch" not in album.recording.layout:
        return None
    found = album.camera(0).skin_map(_SKIN_PIXELS)
    grey = 185 + 50 * np.nan_to_num(found.shades)
    picture = np.stack([grey, grey + 3, grey + 9, 255 * np.isfinite(found.shades)], -1)
    return {
        "picture": _uri(picture.astype(np.uint8)),
        "size": found.shades.shape[::-1],
        "sites": found.sites.round(1).tolist(),
    }


def moment(album: Album, tick: int, size: tuple[int, int], row: Arrays | None = None) -> Json:
    """`row` is given for a tick that is not committed yet."""
    found: Json = {"tick": tick, "committed": tick < album.lineage.tick}
    if not (row or found["committed"]):
        return found | {"missing": "it has not been committed yet"}
    try:
        row = row or album.row(tick)
    except MissingEpisodesError as error:
        return found | {"missing": str(error)}
    pictures: Json = {name: _uri(row[name]) for name in ("eye_left", "eye_right") if name in row}
    if album.has_eyes:
        pictures["masks"] = _uri(drawing.masks(row["slot_mask"], row["self_label"], _MASK_PIXELS))
    pictures["outside"] = _uri(album.picture(tick, row, *size), "JPEG")
    if "touch" in row:
        newtons = TOUCH_UNIT * np.expm1(row["touch"][:, 0].astype(float))
        felt = {"pressure": newtons, "precision": row["skin_precision"].astype(float)}
        found |= {name: values.round(2).tolist() for name, values in felt.items()}
    figures = ("asleep", "gate", "surprise", "wellness")
    return found | {
        "pictures": pictures,
        "age_months": age_on(row),
        "handled": bool(row.get("truth_handled")),
        "stage": STAGES[int(row["stage"])],
        "mode": None if np.isnan(row["mode"]) else Mode(int(row["mode"])).name.lower(),
        "goal": None if np.isnan(row["goal"]) else Kind(int(row["goal"])).name.lower(),
        **{name: plain(row[name]) for name in figures},
        "specialists": _specialists(album, tick, row),
    }


def _specialists(album: Album, tick: int, row: Arrays) -> list[Json]:
    """Those born by that tick, as they then stood, each with its share of control on it."""
    shares = plain(row["specialist_share"])
    return [
        {key: mind[key] for key in ("id", "parent", "part", "state", "motors")}
        # A retired one's seat may be another's by now.
        | {"share": None if mind["state"] == "retired" else shares[mind["seat"]]}
        for mind in album.minds(tick)[1:]
    ]


def imagery(album: Album, tick: int) -> Json:
    try:
        found = album.imagery(tick)
    except (MissingEpisodesError, NoImageryError) as error:
        return {"tick": tick, "missing": str(error)}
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
