"""The newest tick, in a daemon's heartbeat, so that a viewer need not wait for a commit."""

import base64

import numpy as np

from uema.storage.records import Arrays, Layout

#: The columns that a picture of a moment is made from.
SHOWN = (
    *("tick", "stage", "asleep", "eye_left", "eye_right", "slot_mask", "self_label", "truth_pose"),
    *(
        "touch",
        "skin_precision",
        "gate",
        "mode",
        "surprise",
        "wellness",
        "goal",
        "specialist_share",
        "age_months",
        "truth_handled",
        "truth_toys",
    ),
)


def packed(row: Arrays) -> dict[str, str]:
    return {name: base64.b64encode(row[name].tobytes()).decode() for name in SHOWN if name in row}


def unpacked(frame: dict[str, str], layout: Layout) -> Arrays:
    # The pose may have been widened since the layout was committed.
    shapes = {name: column.shape for name, column in layout.items()} | {"truth_pose": (-1,)}
    return {
        name: np.frombuffer(base64.b64decode(text), layout[name].dtype).reshape(shapes[name])
        for name, text in frame.items()
    }
