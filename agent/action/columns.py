"""What layer 4 records. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

ACTION = {
    "command": Column("", ("actuator",), "float32"),
    "gate": Column("", (), "float32"),
    "motor": Column("", ("actuator",), "float32"),
    "efference": Column("", ("efference_feature",), "float16"),
    "reflex": Column("", (), "bool"),
    "imagining": Column("", (), "bool"),
}
