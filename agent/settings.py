"""Settings of the body, its scene, the mind and its lesions. Imports neither torch nor mujoco."""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from uema.agent.action.settings import ActionSettings, GateSettings
from uema.agent.body_model.settings import BodyModelSettings, SchemaSettings
from uema.agent.coherence.settings import ModeSettings, ValenceSettings
from uema.agent.common.setting import Settings as Settings
from uema.agent.common.setting import setting as setting
from uema.agent.common.settings import (
    BabblingSettings,
    OptimiserSettings,
    PacingSettings,
    ReplaySettings,
)
from uema.agent.common.vocabulary import BUILT_IN_BODY
from uema.agent.goals.settings import (
    DriveSettings,
    GoalSpaceSettings,
    IntentionSettings,
    NoveltySettings,
    SightSettings,
    TouchSettings,
    WellnessSettings,
)
from uema.agent.scene_settings import RoutineSettings
from uema.agent.scene_settings import SceneSettings as SceneSettings
from uema.agent.slots.settings import ColourSettings, FeltSettings, LabelSettings
from uema.agent.world_model.settings import CausalSettings, ImaginationSettings, MemorySettings

#: The most specialists that a mind can have at once, and what each tells it on every tick.
SEATS = 8
REPORTED = ("share", "unease", "miss")
#: The ages that the growth model holds for, and the pace of a body that has an age.
YOUNGEST_MONTHS, OLDEST_MONTHS, USUAL_PACE = 1.0, 24.0, 4.0

Group = TypeVar("Group", bound=BaseModel)


class BodySettings(Settings):
    """Which body a life has, and its senses."""

    model: str = setting("mimo", "`mimo`, or the MJCF file the life was born from.", fixed=True)
    age_months: float | None = setting(
        None,
        "The age of `mimo` at birth. With none, it has the body of 18 months, which never grows.",
        fixed=True,
        ge=YOUNGEST_MONTHS,
        le=OLDEST_MONTHS,
    )
    months_per_hour: float | None = setting(
        None, "Months that it grows in a simulated hour; 4 if unset. 0 holds its age.", ge=0, le=1e4
    )
    eye_pixels: int = setting(32, "Width and height of each eye.", fixed=True, ge=8, le=128)
    field_of_view: float = setting(
        100.0, "Degrees that each eye of `mimo` spans.", fixed=True, ge=20, le=150
    )
    renderer: Literal["rays", "opengl"] = setting(
        "rays",
        "How colour is seen. Only `opengl` shows the model's lights and shadows.",
        fixed=True,
    )
    control: Literal["target", "torque"] = setting(
        "target", "A command moves each joint's resting target, or is its torque.", fixed=True
    )
    senses: tuple[str, ...] = setting((), "Senses that installed packages add.", fixed=True)
    eyes: tuple[str, ...] = setting(
        (),
        "One or two cameras to see through, or `none`. Found in the model if empty.",
        fixed=True,
        max_length=2,
    )
    limbs: tuple[str, ...] = setting(
        (), "The first part of each limb, or `none`. Found in the model if empty.", fixed=True
    )

    @property
    def pace(self) -> float:
        return USUAL_PACE if self.months_per_hour is None else self.months_per_hour

    @model_validator(mode="after")
    def _can_grow(self) -> Self:
        if self.age_months is not None and self.model != BUILT_IN_BODY:
            raise ValueError("age_months is for `mimo`; a body file has no growth model")
        if self.months_per_hour and self.age_months is None:
            raise ValueError("months_per_hour needs a body that was born with body.age_months")
        return self


class SelfSettings(Settings):
    """UEMA's switches, under the names that its authors give them."""

    body_function: Literal["modulate", "measure", "off"] = setting(
        "modulate", "Whether wear of skin and muscle alters them, is only felt, or does not occur."
    )
    body_schema_updates: Literal["on", "off"] = setting("on", "Whether the body schema learns.")
    wellness_coherence: Literal["extent", "off"] = setting(
        "extent", "Whether wellness includes the extent of the self."
    )
    self_state: Literal["feed", "learn"] = setting(
        "feed", "Whether the self state is added to the main model, or only trained."
    )
    self_prediction: Literal["grounded_residual", "learned"] = setting(
        "grounded_residual", "A forecast starts from measured function, or from `learned_present`."
    )
    activity_gain: float = setting(
        0.0, "Touch and balance are scaled by 1 + this times activity.", ge=-1, le=10
    )
    activity_learning: float = setting(
        0.0, "The learning rate is scaled by 1 + this times activity.", ge=-1, le=10
    )


class MindSettings(Settings):
    """Which components a mind has, their sizes, and how much they learn in a lesson."""

    perception: str = setting("colour", "The slot encoder: `colour`, or a plug-in.", fixed=True)
    dynamics: str = setting("causal", "The model that is T: `causal`, or a plug-in.", fixed=True)
    goal_spaces: tuple[str, ...] = setting(
        (), "Goal spaces that plug-ins add to `touch`, `sight` and `place`.", fixed=True
    )
    drives: tuple[str, ...] = setting(
        (), "Drives that plug-ins add to `wellness`, `novelty` and `scene`."
    )
    probes: tuple[str, ...] = setting((), "Probes that plug-ins add to `milestones`.")
    graphs: bool | None = setting(
        None, "Whether each step runs as an exported graph. If unset, unless the preset is `tiny`."
    )
    slots: int = setting(10, "Number of slots.", fixed=True, ge=3, le=32)
    width: int = setting(96, "Width of the hidden layers.", fixed=True, ge=8, le=1024)
    memory_patterns: int = setting(
        2048, "Patterns that Hopfield memory holds.", fixed=True, ge=16, le=16384
    )
    lesson_ticks: int = setting(
        100, "Ticks between two handovers of learned weights.", fixed=True, ge=32, le=400
    )
    updates: int = setting(20, "Gradient steps of T and valence in each lesson.", ge=0, le=200)
    batch: int = setting(32, "Windows of experience in each gradient step.", ge=1, le=256)
    learning_rate: float = setting(3e-3, "Adam's step size at its highest.", gt=0, le=1)
    candidates: int = setting(8, "Movements that are weighed at each choice.", ge=1, le=64)
    temperature: float = setting(0.02, "Softmax temperature of that choice.", ge=1e-4, le=100)
    reflex: bool = setting(True, "Whether pain makes a limb withdraw, whatever the gate.")
    sleep_gate: float = setting(0.9, "How far the gate is shut in sleep.", ge=0, le=1)
    token_width: int = setting(
        64, "Width of a sense's token.", fixed=True, ge=8, le=1024, multiple_of=4
    )
    blocks: int = setting(2, "Three-stage blocks of the forward model.", fixed=True, ge=1, le=16)
    window: int = setting(8, "Ticks that the forward model attends over.", fixed=True, ge=2, le=128)
    event_spans: tuple[Annotated[int, Field(ge=1, le=10**6)], ...] = setting(
        (16, 256),
        "Persistent memory holds an event of each sense for about each of these ticks.",
        fixed=True,
        min_length=1,
        max_length=8,
    )
    token_updates: int = setting(
        12, "Gradient steps of the forward model and self state in each lesson.", ge=0, le=200
    )
    token_batch: int = setting(16, "Windows in each of those steps.", ge=1, le=256)
    goals: Literal["wellness", "random"] = setting(
        "wellness", "What picks the next goal among remembered outcomes."
    )


class LesionSettings(Settings):
    """What is taken from the mind or the body, and when."""

    since: int = setting(0, "The tick at which the lesions begin.", ge=0)
    until: int | None = setting(None, "The tick at which they end; never if unset.", ge=0)
    gate: float = setting(0.0, "How far the suppression gate is disabled.", ge=0, le=1)
    precision: float = setting(0.0, "How far precision is distorted.", ge=0, le=1)
    coherence: float = setting(0.0, "How far layer 5 is switched off.", ge=0, le=1)
    labels: float = setting(0.0, "Share of slots whose self/world labels are shuffled.", ge=0, le=1)
    memory: float = setting(0.0, "How far Hopfield memory is switched off.", ge=0, le=1)
    persistent_memory: float = setting(0.0, "How far its readout is switched off.", ge=0, le=1)
    self_state: float = setting(0.0, "How far the self state is kept from the model.", ge=0, le=1)
    body_schema: float = setting(0.0, "How far the parts' membership is lost.", ge=0, le=1)
    intention: float = setting(0.0, "Share of goals that are never pursued.", ge=0, le=1)
    vision: float = setting(0.0, "Share of the eyes' pixels removed.", ge=0, le=1)
    touch: float = setting(0.0, "Share of the skin sites removed.", ge=0, le=1)
    proprioception: float = setting(0.0, "Share of the joint readings removed.", ge=0, le=1)
    vestibular: float = setting(0.0, "Share of the balance readings removed.", ge=0, le=1)
    palmar_reflex: float = setting(0.0, "How far the palmar reflex is switched off.", ge=0, le=1)
    limb: str = setting("left_arm", "The limb that `weaken`, `hold` and `weight` act on.")
    weaken: float = setting(0.0, "Share of that limb's strength taken away.", ge=0, le=1)
    hold: float = setting(0.0, "How firmly that limb is held still.", ge=0, le=1)
    weight: float = setting(0.0, "Kilograms that pull the end of that limb down.", ge=0, le=10)
    silence: tuple[str, ...] = setting((), "Specialists to silence, each by its id or its part.")
    sleep: float = setting(0.0, "Share of each sleep that is withheld.", ge=0, le=1)

    @model_validator(mode="after")
    def _ends_after_it_begins(self) -> Self:
        if self.until is not None and self.until <= self.since:
            raise ValueError(f"until ({self.until}) must be later than since ({self.since})")
        return self


class ComponentSettings(Settings):
    """Each component's own settings, under its name. A plug-in's are kept as a plain table, so
    that a life can be queried where the plug-in is not installed."""

    model_config = ConfigDict(extra="allow")

    colour: ColourSettings = ColourSettings()
    felt: FeltSettings = FeltSettings()
    labels: LabelSettings = LabelSettings()
    causal: CausalSettings = CausalSettings()
    memory: MemorySettings = MemorySettings()
    imagination: ImaginationSettings = ImaginationSettings()
    action: ActionSettings = ActionSettings()
    gate: GateSettings = GateSettings()
    babbling: BabblingSettings = BabblingSettings()
    valence: ValenceSettings = ValenceSettings()
    modes: ModeSettings = ModeSettings()
    body_model: BodyModelSettings = BodyModelSettings()
    body_schema: SchemaSettings = SchemaSettings()
    intention: IntentionSettings = IntentionSettings()
    touch: TouchSettings = TouchSettings()
    sight: SightSettings = SightSettings()
    place: GoalSpaceSettings = GoalSpaceSettings()
    wellness: WellnessSettings = WellnessSettings()
    novelty: NoveltySettings = NoveltySettings()
    scene: DriveSettings = DriveSettings()
    optimiser: OptimiserSettings = OptimiserSettings()
    pacing: PacingSettings = PacingSettings()
    replay: ReplaySettings = ReplaySettings()
    routine: RoutineSettings = RoutineSettings()

    def of(self, name: str, kind: type[Group]) -> Group:
        """The settings of one component, with its defaults for those that are not given."""
        given = dict(self).get(name, {})
        return given if isinstance(given, kind) else kind.model_validate(given)


class AgentSettings(SelfSettings):
    """All the settings that a mind and its lessons depend on."""

    seed: int = setting(0, "Seed of every random stream.", fixed=True, ge=0, lt=2**32)
    reseed: int = setting(0, "Sends a branch down another random path.", ge=0, lt=2**32)
    mind: MindSettings = MindSettings()
    components: ComponentSettings = ComponentSettings()
    lesions: LesionSettings = LesionSettings()

    @property
    def uses_graphs(self) -> bool:
        return bool(self.mind.graphs)
