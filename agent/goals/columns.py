"""What intention, the drives and the specialists record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

INTENTION = {
    "goal": Column("", (), "float32"),
    "goal_tick": Column("", (), "float64"),
    "goal_place": Column("", ("limb_end", "xyz"), "float16"),
}

REWARD = {
    "wellness": Column("", (), "float32"),
    "reward": Column("", (), "float32"),
}

SPECIALISTS = {
    "specialist_share": Column("", ("seat",), "float16"),
    "specialist_state": Column("", ("seat", "specialist_figure"), "float16"),
}
