"""What the slots' components record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

PERCEPTION = {
    "slots": Column("", ("slot", "feature"), "float16"),
    "slot_mask": Column("", ("height", "width"), "uint8", export="masks"),
    "settled": Column("", (), "bool"),
}

SLOW_FEATURES = {
    "slow_features": Column("", ("slot", "slow_feature"), "float16"),
}

LABELS = {
    "slot_information": Column("", ("slot",), "float16"),
    "self_label": Column("", ("slot",), "float16"),
}
