"""What layer 5 records. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column
from uema.agent.common.vocabulary import Mode

VALENCE = {
    "valence": Column("The reward that is expected; NaN before `dynamics`"),
    "precision": Column(
        "Each slot's precision, alpha; NaN before `coherence`", ("slot",), "float16"
    ),
}

MODES = {
    "slot_surprise": Column(
        "Each slot's prediction error over its predicted spread; NaN if the slot is idle or "
        "unseen, and before `dynamics`",
        ("slot",),
        "float16",
    ),
    "surprise": Column("The largest surprise of any slot; NaN before `dynamics`"),
    "coherence": Column(
        "The coherence index: 1 over the mean surprise of 40 ticks; NaN before `dynamics`"
    ),
    "mode": Column(
        "The response under way; NaN before `coherence`",
        meanings=tuple(mode.name.lower() for mode in Mode),
    ),
    "focus": Column("The slot that the response is about; NaN when calm, and before `coherence`"),
}
