"""What the body model and the body schema record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

BODY_MODEL = {
    "tokens": Column("The learned token of each sense", ("sense", "token_feature"), "float16"),
    "token_error": Column(
        "The mean squared error of each token's prediction; NaN unless settled", ("sense",)
    ),
    "token_change": Column(
        "The mean squared change of each token since the last tick; NaN unless settled", ("sense",)
    ),
    "event_ticks": Column(
        "The tick of each event in persistent memory, span by span and sense by sense; -1 for none",
        ("event",),
        "int64",
        "tick",
    ),
    "self_state": Column("The recurrent self state", ("token_feature",), "float16"),
    "learned_present": Column(
        "The self state's estimate of mean skin precision and mean motor capacity",
        ("skin_and_motors",),
    ),
    "body_context": Column(
        "What the final tokens tell the horizon head", ("token_feature",), "float16"
    ),
}

SCHEMA = {
    "part_membership": Column(
        "How far each felt part belongs to the body schema", ("part",), "float16"
    ),
    "slot_membership": Column(
        "How far each slot's thing belongs to the body schema", ("slot",), "float16"
    ),
    "extent": Column("The extent of the self, from 0 to 1"),
}
