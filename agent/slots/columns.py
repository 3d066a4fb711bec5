"""What the slots' components record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

PERCEPTION = {
    "slots": Column("Each slot's features: seen ones, then felt", ("slot", "feature"), "float16"),
    "slot_mask": Column(
        "The slot that wins each pixel of the left eye",
        ("height", "width"),
        "uint8",
        export="masks",
    ),
    "settled": Column(
        "Whether it is awake, and more than three ticks from a waking or a fault. Only these "
        "ticks are learned from",
        (),
        "bool",
    ),
}

SLOW_FEATURES = {
    "slow_features": Column(
        "Each slot's two slowest features; NaN before `contingency`",
        ("slot", "slow_feature"),
        "float16",
    ),
}

LABELS = {
    "slot_information": Column(
        "The mutual information of each slot with the commands; NaN before `contingency`",
        ("slot",),
        "float16",
        "nat",
    ),
    "self_label": Column(
        "Whether each slot is labelled self; NaN before `dynamics`",
        ("slot",),
        "float16",
        meanings=("world", "self"),
    ),
}
