"""The nine experiments. `gates` says what keeps each from a verdict."""

import math
from functools import partial
from statistics import fmean
from typing import Any

from uema.agent.toy_sets import GREEN, PURPLE, TOYS
from uema.lifecycle.studies.experiments import gates
from uema.lifecycle.studies.experiments.protocol import Cohort, Lookup, Protocol, Scale

Arms = dict[str, dict[str, Any]]
Score = tuple[float, dict[str, float]]

#: Ticks of a grown life, and of one that has its specialists.
GROWN, YOUNG = 36_000, 20_480
#: Until it pursues goals the five layers owe nothing to the body model, which is most of the cost.
_FIVE_LAYERS = {"mind.token_updates": 0, "specialists.enabled": False, "lesions.intention": 1}
_ABLATIONS: dict[str, dict[str, int]] = {
    "intact": {},
    "without_layer_2": {"lesions.labels": 1},
    "without_layer_5": {"lesions.coherence": 1},
    "without_both": {"lesions.labels": 1, "lesions.coherence": 1},
}
_GOALS = ("ball", "block")
_NURSERY = {toy.name: toy.model_dump(mode="json") for toy in TOYS["nursery"]}


def _log(value: float) -> float:
    return math.log(value) if value > 0 else math.nan


def _forced(scale: Scale) -> dict[str, Any]:
    return {"stages.force_every": scale.ticks(1200), "stages.earned": False}


def _at_coherence(scale: Scale, name: str, figures: str) -> tuple[Cohort, ...]:
    return (
        Cohort("bars", scale.ticks(GROWN), until="coherence"),
        Cohort(name, 0, (figures,), base=scale.life("bars", "coherence")),
    )


def _situatedness(scale: Scale) -> tuple[Cohort, ...]:
    # Both goals must pay, so the block mirrors the ball. The stream's life wants neither.
    ticks, (x, y, z) = scale.ticks(9600), _NURSERY["ball"]["position"]
    block = {"name": "block", "position": [x, -y, z], "colour": GREEN, "shape": "box", "size": 0.03}
    scene = {"scene.toys": [block], "scene.without": ["burr"], "scene.goal": "none"}
    shared = _FIVE_LAYERS | _forced(scale) | scene
    stream = {"yoke.life": scale.life("stream-life", ticks), "yoke.follows": "commands"}
    arms = {
        f"{goal}_{ablation}": shared | stream | {"scene.goal": goal} | cut
        for ablation, cut in _ABLATIONS.items()
        for goal in _GOALS
    }
    return (
        Cohort("stream", ticks, arms={"life": shared}),
        Cohort("situatedness", ticks, ("trial:fineness.*",), arms),
    )


def _score_situatedness(figure: Lookup) -> Score:
    def gain(kind: str, ablation: str) -> float:
        """How much lower the log of a toy's figure is when it is the goal."""
        return fmean(
            _log(figure("situatedness", f"{other}_{ablation}", f"trial:fineness.{kind}.{toy}"))
            - _log(figure("situatedness", f"{toy}_{ablation}", f"trial:fineness.{kind}.{toy}"))
            for toy, other in (_GOALS, _GOALS[::-1])
        )

    controls = {f"probe.{ablation}": gain("probe_error", ablation) for ablation in _ABLATIONS}
    controls |= {f"prediction.{each}": gain("prediction_error", each) for each in _ABLATIONS}
    controls["mask.intact"] = -gain("mask_iou", "intact")
    controls["precision.intact"] = -gain("precision", "intact")
    return controls.pop("probe.intact"), controls


def _active_passive(scale: Scale) -> tuple[Cohort, ...]:
    ticks, figures, both = scale.ticks(9600), ("trial:body.*",), _FIVE_LAYERS | _forced(scale)
    twin = {"yoke.life": scale.life("active-life", ticks), "yoke.follows": "movements", "reseed": 1}
    return (
        Cohort("active", ticks, figures, {"life": both}),
        Cohort("passive", ticks, figures, {"life": both | twin}),
    )


def _score_active_passive(figure: Lookup) -> Score:
    def lead(name: str) -> float:
        active, passive = (figure(c, "life", f"trial:body.{name}") for c in ("active", "passive"))
        return active - passive

    probes = ("body_mask", "hand_position", "body_against_toy")
    controls = {f"probe.{name}": lead(name) for name in probes}
    return lead("self_found"), controls | {"information.body": lead("information")}


def _self(scale: Scale) -> tuple[Cohort, ...]:
    tool = {"name": "tool", "position": [0, 0, 0], "colour": PURPLE, "size": 0.035, "mass": 0.01}
    arms: Arms = {
        "tool": {"scene.toys": [tool | {"motion": "held", "tied_to": "left_hand"}]},
        "mirror": {"scene.mirror": True, "scene.without": ["burr", "bell", "bird"]},
    }
    arms = {name: _FIVE_LAYERS | arm for name, arm in arms.items()}
    return (Cohort("self", scale.ticks(GROWN), ("trial:rival.*",), arms, until="dynamics"),)


def _score_self(figure: Lookup) -> Score:
    controls = {
        f"{kind}.{rival}": figure("self", rival, f"trial:rival.{kind}.{rival}")
        for kind in ("lead", "is_self", "in_body_slot")
        for rival in ("tool", "mirror")
    }
    leads = controls["lead.tool"], controls["lead.mirror"]
    return math.nan if math.isnan(sum(leads)) else min(leads), controls


def _modes(scale: Scale) -> tuple[Cohort, ...]:
    swapped = [_NURSERY["ball"] | {"prickly": True}, _NURSERY["burr"] | {"prickly": False}]
    arms: Arms = {
        "usual": _FIVE_LAYERS,
        "swapped": _FIVE_LAYERS | {"scene.toys": swapped, "scene.goal": "burr"},
    }
    later = {name: _ABLATIONS[name] for name in ("intact", "without_layer_5")}
    base = scale.life("modes-usual", "coherence")
    return (
        Cohort("modes", scale.ticks(GROWN), ("trial:startle.*",), arms, until="coherence"),
        Cohort("after-modes", scale.ticks(4800), ("trial:pain", "dynamics.vs_copy"), later, base),
    )


def _score_modes(figure: Lookup) -> Score:
    def mean(name: str) -> float:
        return fmean(figure("modes", arm, f"trial:startle.{name}") for arm in ("usual", "swapped"))

    def by_valence(variant: str, measure: str) -> float:
        return mean(f"{variant}.pleasant.{measure}") - mean(f"{variant}.aversive.{measure}")

    def spared(name: str) -> float:
        later = partial(figure, "after-modes")
        return later("without_layer_5", name) - later("intact", name)

    variants = ("intact", "shuffled_valence", "without_layer_5")
    controls = {f"approach.{variant}": by_valence(variant, "approach") for variant in variants}
    controls |= {f"slowing.{variant}": mean(f"{variant}.small.slowing") for variant in variants}
    controls |= {
        "gaze.intact": by_valence("intact", "gaze"),
        "surprise.intact": by_valence("intact", "surprise"),
        "spared.pain": spared("trial:pain"),
        "spared.error": spared("dynamics.vs_copy"),
    }
    return controls.pop("approach.intact"), controls


def _score_composition(figure: Lookup) -> Score:
    def found(name: str) -> float:
        return figure("composition", "", f"trial:composition.{name}")

    return found("both") - 0.5, {
        "share.identity_kept": found("identity"),
        "share.sound_for_the_bird": found("both_familiar"),
        "error.over_copying": found("vs_copy"),
        "error.over_velocity": found("vs_velocity"),
        "error.bird_over_copying": found("vs_copy_familiar"),
    }


def _score_imagination(figure: Lookup) -> Score:
    names = ("by_slot", "unfactored", "every_pair")
    errors = {name: figure("imagination", "", f"trial:factoring.{name}") for name in names}
    controls = {f"error.{name}": error for name, error in errors.items()}
    return _log(errors["unfactored"]) - _log(errors["by_slot"]), controls


def _mobile(scale: Scale) -> tuple[Cohort, ...]:
    start, phase = scale.ticks(YOUNG), scale.ticks(2400)

    def arm(connected: bool) -> dict[str, Any]:
        # The life has had the bell on its left foot since birth, so the right is the new one.
        bell, ticks = (
            _NURSERY["bell"] | {"tied_to": "right_foot"},
            (start + phase, start + 3 * phase),
        )
        changes = zip(ticks, (connected, False), strict=True)
        schedule = [{"tick": tick, "set": {"scene.tether": tied}} for tick, tied in changes]
        return {"scene.toys": [bell], "scene.tether": False, "schedule": schedule}

    other = scale.life("mobile-life", start + 4 * phase)
    yoked = arm(False) | {"yoke.life": other, "yoke.follows": "toys", "reseed": 1}
    figures, base = ("trial:mobile.*",), scale.life("bars", start)
    return (
        Cohort("bars", start),
        Cohort("mobile", 4 * phase, figures, {"life": arm(True)}, base),
        Cohort("yoked", 4 * phase, figures, {"life": yoked}, base),
    )


def _score_mobile(figure: Lookup) -> Score:
    def rise(kind: str, phase: str) -> float:
        tethered, yoked = (
            figure(cohort, "life", f"trial:mobile.{kind}.{phase}")
            - figure(cohort, "life", f"trial:mobile.{kind}.baseline")
            for cohort in ("mobile", "yoked")
        )
        return tethered - yoked

    return rise("preference", "connected"), {
        "preference.disconnected": rise("preference", "disconnected"),
        "membership.connected": rise("membership", "connected"),
        "membership.disconnected": rise("membership", "disconnected"),
    }


def _in_the_den(scale: Scale, name: str, ticks: int, figure: str, arms: Arms) -> tuple[Cohort, ...]:
    """The last tick is back in the nursery."""
    grown, ticks = scale.ticks(GROWN), scale.ticks(ticks)
    back = {"tick": grown + ticks, "set": {"scene.name": "nursery"}}
    arms = {arm: {"scene.name": "den", "schedule": [back]} | own for arm, own in arms.items()}
    return (
        Cohort("bars", grown, (figure,)),
        Cohort(name, ticks + 1, (figure,), arms, scale.life("bars", grown)),
    )


def _sleep(scale: Scale) -> tuple[Cohort, ...]:
    # Unpaced, so that both arms make the same updates.
    equal = {"components.pacing.least": 1}
    arms: Arms = {"sleep": equal, "sleepless": equal | {"lesions.sleep": 1}}
    return _in_the_den(scale, "sleep", 24_000, "readings.*", arms)


def _score_sleep(figure: Lookup) -> Score:
    before = _log(figure("bars", "", "readings.error"))
    rises = {
        f"rise.{arm}": _log(figure("sleep", arm, "readings.error")) - before
        for arm in ("sleep", "sleepless")
    }
    return rises["rise.sleepless"] - rises["rise.sleep"], rises


def _specialists(scale: Scale) -> tuple[Cohort, ...]:
    held = {"lesions": {"limb": "left_arm", "hold": 1, "until": 2 * scale.ticks(GROWN)}}
    arms: Arms = {"with": held, "without": held | {"specialists": {"enabled": False}}}
    return _in_the_den(scale, "specialists", GROWN, "skills.reach*", arms)


def _score_specialists(figure: Lookup) -> Score:
    before = figure("bars", "", "skills.reach.left_arm")
    changes = {
        f"change.{arm}": figure("specialists", arm, "skills.reach.left_arm") - before
        for arm in ("with", "without")
    }
    return changes["change.with"] - changes["change.without"], changes


# fmt: off
PROTOCOLS = {
    "situatedness": Protocol(
        "A toy is represented more finely when it is the goal",
        "Fall in log probe error", 0.05, _situatedness, _score_situatedness,
        {
            "probe": "Fall in log probe error",
            "prediction": "Fall in log error of T",
            "mask": "Rise in log IoU of the mask",
            "precision": "Rise in log precision",
        },
        gates.SITUATEDNESS,
    ),
    "active-passive": Protocol(
        "An active life finds its self slots, and a passive twin does not",
        "IoU of self slots with the body, active less passive", 0.2,
        _active_passive, _score_active_passive,
        {"probe": "Score, active less passive", "information": "Nats, active less passive"},
        gates.ACTIVE_PASSIVE,
    ),
    "self": Protocol(
        "The body outranks a tool in its hand, and its mirror image",
        "The body's smaller lead, in nats", 0.1, _self, _score_self,
        {
            "lead": "The body's lead, in nats",
            "is_self": "Labelled self, 0 or 1",
            "in_body_slot": "In a slot of the body, 0 or 1",
        },
        gates.SELF,
    ),
    "modes": Protocol(
        "The response to a surprise depends on its valence",
        "Approach in cm, pleasant less aversive", 0.5, _modes, _score_modes,
        {
            "approach": "Approach in cm, pleasant less aversive",
            "slowing": "Slowing after a small surprise, cm a tick",
            "gaze": "Turn to the toy in degrees, pleasant less aversive",
            "surprise": "Surprise, pleasant less aversive",
            "spared": "Later, without layer 5 less with it",
        },
        gates.MODES,
    ),
    "composition": Protocol(
        "A toy is imagined whole in a motion that it never had",
        "Share of sound rollouts, less a half", 0.1,
        partial(_at_coherence, name="composition", figures="trial:composition.*"),
        _score_composition, {"share": "Share of rollouts", "error": "Ratio of summed errors"},
        gates.COMPOSITION,
    ),
    "imagination": Protocol(
        "Learning by slot carries over to new pairs of toy and motion",
        "Log error, unfactored less by slot", 0.1,
        partial(_at_coherence, name="imagination", figures="trial:factoring.*"),
        _score_imagination, {"error": "Error on the held-out pairs, over copying's"},
        gates.IMAGINATION,
    ),
    "mobile": Protocol(
        "A limb moves more when it moves a mobile",
        "Rise in log share of movement, tethered less yoked", 0.1, _mobile, _score_mobile,
        {
            "preference": "Rise in log share, tethered less yoked",
            "membership": "Rise in membership, tethered less yoked",
        },
        gates.MOBILE,
    ),
    "sleep": Protocol(
        "Sleep keeps what was learned in another room",
        "Log error, sleepless less slept", 0.05, _sleep, _score_sleep,
        {"rise": "Rise in log error since before the den"},
        gates.SLEEP,
    ),
    "specialists": Protocol(
        "A specialist keeps the skill of a limb that is held",
        "Share of reaches, with less without", 0.05, _specialists, _score_specialists,
        {"change": "Change in the share of reaches since before the den"},
        gates.SPECIALISTS,
    ),
}
# fmt: on
