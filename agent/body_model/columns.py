"""What the body model and the body schema record. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

BODY_MODEL = {
    "tokens": Column("", ("sense", "token_feature"), "float16"),
    "token_error": Column("", ("sense",), "float32"),
    "token_change": Column("", ("sense",), "float32"),
    "event_ticks": Column("", ("event",), "int64"),
    "self_state": Column("", ("token_feature",), "float16"),
    "learned_present": Column("", ("skin_and_motors",), "float32"),
    "body_context": Column("", ("token_feature",), "float16"),
}

SCHEMA = {
    "part_membership": Column("", ("part",), "float16"),
    "slot_membership": Column("", ("slot",), "float16"),
    "extent": Column("", (), "float32"),
}
