"""A stretch of a life as a film: the body from outside, its eyes, and its slots' masks."""

import textwrap
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from uema.agent.common.readings import Arrays
from uema.agent.common.vocabulary import STAGES, TICK_SECONDS, Mode
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError, needing
from uema.lifecycle.lives.restore import OnProgress
from uema.lifecycle.output_kinds import FILM
from uema.lifecycle.pictures import drawing
from uema.lifecycle.pictures.album import Album, age_on

#: A GIF is made in memory.
MOST_GIF_FRAMES = 1200
#: Frames for which what a carer has logged stays in the picture.
_TOLD_FRAMES = 40


def write_video(
    album: Album, ticks: range, path: Path, height: int, on_progress: OnProgress
) -> None:
    """One frame for each of `ticks`, played at 20 a second."""
    is_gif = path.suffix.lower() == ".gif"
    if is_gif and len(ticks) > MOST_GIF_FRAMES:
        raise InputError(
            f"a GIF has at most {MOST_GIF_FRAMES} frames, not {len(ticks)}; write an .mp4, or "
            "use --since, --until or --speed"
        )

    def frames() -> Iterator[Image.Image]:
        for done, tick in enumerate(ticks, start=1):
            yield _frame(album, tick, height // 6 * 6, ticks.step)
            on_progress(done, len(ticks))

    with outputs.writing(path, FILM) as file:
        if is_gif:
            palette, plain = _palette(album, ticks), Image.Dither.NONE
            first, *rest = (frame.quantize(palette=palette, dither=plain) for frame in frames())
            playing = {"save_all": True, "duration": 1000 * TICK_SECONDS, "loop": 0}
            first.save(file, "GIF", append_images=rest, comment=FILM.mark, **playing)
            return
        with needing("view", "MP4"):
            import av

        with av.open(file, "w", format="mp4") as film:
            film.metadata["comment"] = FILM.mark
            stream = film.add_stream("h264", rate=Fraction(round(1 / TICK_SECONDS)))
            for number, frame in enumerate(frames()):
                if not number:
                    stream.width, stream.height = frame.size
                film.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
            film.mux(stream.encode())


def _palette(album: Album, ticks: range) -> Image.Image:
    """One for the whole film, or it would flicker. Half goes to smooth shades of skin and backdrop,
    and half to small, bright things."""
    sample = Image.fromarray(
        np.vstack([np.asarray(_frame(album, t, 180, 1)) for t in ticks[:: len(ticks) // 8 + 1]])
    )
    methods = (Image.Quantize.MEDIANCUT, Image.Quantize.MAXCOVERAGE)
    palette = Image.new("P", (1, 1))
    palette.putpalette([v for m in methods for v in sample.quantize(127, m).getpalette() or ()])
    return palette


def _frame(album: Album, tick: int, height: int, speed: int) -> Image.Image:
    row, side, width = album.row(tick), height // 3, height * 8 // 5 // 2 * 2
    panels = {
        name.replace("eye_", "") + " eye": row[name]
        for name in ("eye_left", "eye_right")
        if name in row
    }
    if album.has_eyes:
        panels["slots, self hatched"] = drawing.masks(row["slot_mask"], row["self_label"], side)
    portrait = album.picture(tick, row, 3 * width // 2, 3 * height // 2)
    frame = Image.new("RGB", (width + side * bool(panels), height), "white")
    frame.paste(Image.fromarray(portrait).resize((width, height), Image.Resampling.LANCZOS))
    pen, size = ImageDraw.Draw(frame), max(height // 28, 10)
    for place, (name, panel) in enumerate(panels.items()):
        frame.paste(drawing.enlarged(panel, side), (width, place * side))
        at = (width + 4, (place + 1) * side - size - 3)
        pen.text(at, name, "white", font_size=0.8 * size, stroke_width=1, stroke_fill="#333")
    doing = "asleep" if row["asleep"] else Mode(int(np.nan_to_num(row["mode"]))).name.lower()
    minutes, seconds = divmod(tick * TICK_SECONDS, 60)
    lived = f"{minutes:.0f} min {seconds:04.1f} s lived"
    age = f"{months:.1f} months old" if (months := age_on(row)) else ""
    caption = "   ".join(filter(None, (lived, age, STAGES[row["stage"]], doing)))
    carer = _carer_caption(album, row, range(tick - _TOLD_FRAMES * speed, tick))
    for top, text in ((height - 2 * size, caption), (size, carer)):
        pen.text((size, top), text, "#222", font_size=size, stroke_width=1, stroke_fill="#eef1f6")
    return frame


def _carer_caption(album: Album, row: Arrays, lately: range) -> str:
    """The last thing that a carer has logged, or else whether one is at work."""
    for event in album.carer_events(lately.start, lately.stop)[-1:]:
        details = {key: value for key, value in event.details.items() if key != "carer"}
        did = details.pop("did", "")
        rest = ", ".join(f"{key} {value}" for key, value in details.items())
        return textwrap.shorten(f"carer: {did} {rest and f'({rest})'}", 70, placeholder="...")
    return "the carer is moving things" if row.get("truth_handled") else ""
