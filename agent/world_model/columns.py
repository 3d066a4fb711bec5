"""What T and Hopfield memory record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

DYNAMICS = {
    "slot_variance": Column(
        "T's variance for each slot's next tick, summed over features; NaN before `dynamics`",
        ("slot",),
    ),
}

MEMORY = {
    "lambda": Column("How far Hopfield memory is mixed in, from 0 to 1; NaN before `imagination`"),
}
