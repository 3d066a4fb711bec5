"""What T and Hopfield memory record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

DYNAMICS = {
    "slot_variance": Column("", ("slot",), "float32"),
}

MEMORY = {
    "lambda": Column("", (), "float32"),
}
