"""What layer 4 records. Imports neither torch nor mujoco."""

from uema.agent.common.columns import Column

ACTION = {
    "command": Column("The command u that was chosen for each motor, from -1 to 1", ("actuator",)),
    "gate": Column("The motor gate g, from 0 (open) to 1 (shut)"),
    "motor": Column("What was sent to each motor: (1 - g) u", ("actuator",)),
    "efference": Column(
        "The efference copy: for each motor a trace that follows its target, that trace's speed, "
        "and the target's lead",
        ("efference_feature",),
        "float16",
    ),
    "reflex": Column("Whether pain has opened the gate", (), "bool"),
    "imagining": Column("Whether the gate is shut in order to imagine", (), "bool"),
}
