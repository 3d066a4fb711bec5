"""What layer 5 records. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

VALENCE = {
    "valence": Column("", (), "float32"),
    "precision": Column("", ("slot",), "float16"),
}

MODES = {
    "slot_surprise": Column("", ("slot",), "float16"),
    "surprise": Column("", (), "float32"),
    "coherence": Column("", (), "float32"),
    "mode": Column("", (), "float32"),
    "focus": Column("", (), "float32"),
}
