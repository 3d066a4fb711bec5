"""What intention, the drives and the specialists record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

INTENTION = {
    "goal": Column(
        "The kind of goal that is pursued; NaN before `coherence`",
        meanings=("none", "touch", "sight", "place"),
    ),
    "goal_tick": Column(
        "The remembered moment that is the goal; NaN without a goal", (), "float64", "tick"
    ),
    "goal_place": Column(
        "Where the limbs' ends were at that moment, in the frame of `parts`; NaN for a limb "
        "without a goal",
        ("limb_end", "xyz"),
        "float16",
        "m",
    ),
}

REWARD = {
    "wellness": Column("The body's wellness, from 0 to 1"),
    "reward": Column("The tick's reward, summed over the drives"),
}

SPECIALISTS = {
    "specialist_share": Column(
        "Each specialist's share of its motors, at the seat that its birth event names",
        ("seat",),
        "float16",
    ),
    "specialist_state": Column(
        "What each specialist tells the root: its last share, 1 - its wellness, and its expected "
        "miss",
        ("seat", "specialist_figure"),
        "float16",
    ),
}
