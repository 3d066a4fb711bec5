"""What must hold before an experiment's effect says anything about its claim."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from uema.lifecycle.studies.verdicts import Estimate


@dataclass(frozen=True)
class Flaw:
    """A gate that the design of a protocol fails, whatever its lives do."""

    name: str
    reason: str


@dataclass(frozen=True)
class Check:
    """A gate on where the interval of one control lies."""

    name: str
    control: str
    side: Literal["above", "below", "around"]
    value: float = 0.0

    @property
    def reason(self) -> str:
        return f"The interval of {self.control} does not lie {self.side} {self.value:g}."

    def holds(self, controls: Mapping[str, Estimate]) -> bool:
        if not (interval := controls[self.control].interval):
            return False
        low, high = interval
        found = "above" if low > self.value else "below" if high < self.value else "around"
        return found == self.side


@dataclass(frozen=True)
class Gates:
    """The conditions that must hold for an experiment's verdict to be valid."""

    flaws: tuple[Flaw, ...] = ()
    checks: tuple[Check, ...] = ()

    @property
    def known_reason(self) -> str | None:
        """Why no run can give a verdict, if so."""
        return " ".join(flaw.reason for flaw in self.flaws) or None

    def outcomes(self, controls: Mapping[str, Estimate] | None) -> list[dict[str, object]]:
        """With no controls, only those that are known before a run."""
        held: dict[Flaw | Check, bool] = dict.fromkeys(self.flaws, False)
        held |= {} if controls is None else {each: each.holds(controls) for each in self.checks}
        return [
            {"name": gate.name, "held": holds, "reason": None if holds else gate.reason}
            for gate, holds in held.items()
        ]


def _gates(name: str, reason: str, *checks: Check) -> Gates:
    return Gates((Flaw(name, reason),), checks)


SITUATEDNESS = _gates(
    "goal_can_change_slots",
    "The slots already find these toys whole, and a slot's features are computed from its mask by "
    "a fixed rule, so no goal could make them finer.",
    Check("goal_raises_precision", "precision.intact", "above"),
)
ACTIVE_PASSIVE = _gates(
    "passive_twin_can_succeed",
    "The twin's commands are unrelated to its movements, and a self label is a threshold on how "
    "well commands explain a slot, so the twin must lose.",
    Check("twin_lacks_information", "information.body", "above"),
)
SELF = _gates(
    "effect_tests_the_claim",
    "A held tool moves with the hand, and S3Q does not count its being labelled self against the "
    "theory. The effect is the smaller of two leads, so the tool hides the result for the mirror.",
)
MODES = _gates(
    "toy_carries_valence",
    "Valence is the reward expected within a few ticks, not the worth of a toy, so a harmful toy "
    "that leaps out of reach is not aversive and the two cases do not differ as intended.",
    Check("shuffled_valence_has_no_effect", "approach.shuffled_valence", "around"),
)
COMPOSITION = _gates(
    "measure_is_the_criterion",
    "S3Q asks only that a toy keep its identity in imagination. This measure also asks for an "
    "accurate path, and so fails where the dynamics model is merely imprecise.",
    Check("familiar_motion_passes", "share.sound_for_the_bird", "above", 0.5),
)
IMAGINATION = _gates(
    "agent_is_tested",
    "It trains and scores new learners in place of the agent's own T. Nor are they scored on the "
    "pairs that they saw, so a better learner cannot be told from one that generalises.",
    Check("pairs_can_be_learned", "error.every_pair", "below", 1),
)
MOBILE = _gates(
    "contingency_reaches_action",
    "No part of the mind turns a contingency that it has found into a choice of movement, so the "
    "effect that is sought has no way to arise.",
    Check("cord_is_noticed", "membership.connected", "above"),
)
SLEEP = _gates(
    "both_arms_can_replay",
    "The stay in the den outlasts the reach of waking replay, so only the sleeping arm still "
    "rehearses the nursery. That measures rehearsal, not sleep.",
    Check("control_forgets", "rise.sleepless", "above"),
)
SPECIALISTS = _gates(
    "skill_is_at_risk",
    "Sleep replays the nursery in both arms, so the arm without specialists keeps the skill too, "
    "and there is no loss for them to prevent.",
    Check("control_forgets", "change.without", "below"),
)
