"""The part of `check_plugin` that inspects each call of a component's methods."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import numpy as np
import torch

from uema.agent.common.component import Component
from uema.agent.common.lesson import Lesson
from uema.agent.common.readings import Arrays
from uema.agent.goals.drives import Drive
from uema.agent.goals.space import GoalSpace
from uema.agent.slots.encoder import SlotEncoder
from uema.agent.world_model.dynamics import Dynamics

#: Each rule, and how to mend a breach of it.
RULES = {
    "lives": "The traceback above shows where it failed.",
    "values": "docs/plugins.md gives the shape and the range of what each method returns.",
    "evaluate": "`evaluate` only scores. Change state in `update` or `calibrate`, and never change "
    "a lesson's tensors in place.",
    "acting": "Each lesson overwrites the copy that acts. Learn in `update`, and keep what passes "
    "from tick to tick in the carry.",
    "learns": "Train them in `update`, as with `self.fit`. Make what is not trained a buffer.",
    "columns": "A probe returns each column from `observe`, and a drive puts it into its carry. No "
    "other plug-in can record columns.",
    "restore": "Keep all state in parameters, buffers, the carry or `care.memory`, never in plain "
    "attributes, and use `self.fit` and no optimiser of your own. Draw random numbers from torch, "
    "`lesson.random` or `care.random`, never from `numpy.random` or `random`.",
    "process": "The copy that learns may be in another process. It must be importable there, and "
    "share nothing with the copy that acts, such as a global or a class attribute.",
    "observes": "A probe may only read the world and the components.",
    "switching": "A drive, a probe or a carer may begin at any tick and stage. Assume nothing of "
    "the ticks before, on which its own columns are NaN.",
    "eyeless": "Do without the eyes where `self.plan.eyes` is 0, or raise a ValueError in "
    "`__init__` that says that it needs eyes.",
    "assess": "Assessment calls it on batches of any size, in a world and a mind of its own.",
}


class BrokenRule(AssertionError):
    """A plug-in has broken one of `RULES`."""

    def __init__(self, rule: str, who: str, what: str) -> None:
        super().__init__(f"{who} broke the rule {rule!r}: {what}. {RULES[rule]}")
        self.rule = rule


def differing(first: Arrays, second: Arrays) -> list[str]:
    """The names of the arrays that are not in both, bit for bit."""
    return [
        name
        for name in first | second
        if name not in first or name not in second
        or first[name].tobytes() != second[name].tobytes()
    ]  # fmt: skip


@contextmanager
def checking_calls(component: Component) -> Iterator[None]:
    """Meanwhile, every copy of the component has its calls checked."""
    kind = type(component)
    with ExitStack() as patches:
        for base, method, check in _CHECKS:
            if issubclass(kind, base):
                checked = _checked(component.name, method, getattr(kind, method), check)
                patches.enter_context(mock.patch.object(kind, method, checked))
        yield


#: From a component, a call's result and its arguments to what is wrong with that result.
Check = Callable[..., Iterator[str]]


def _checked(
    name: str, method: str, original: Callable[..., Any], check: Check
) -> Callable[..., Any]:
    def call(self: Component, *arguments: Any) -> Any:
        if self.name != name:
            return original(self, *arguments)
        before = _untouchable(self, method, arguments)
        result = original(self, *arguments)
        for changed in differing(before, _untouchable(self, method, arguments)):
            raise BrokenRule("evaluate", repr(name), f"`{method}` changed {changed}")
        for fault in check(self, result, *arguments):
            raise BrokenRule("values", repr(name), f"`{method}` {fault}")
        return result

    return call


def _untouchable(component: Component, method: str, arguments: tuple[Any, ...]) -> Arrays:
    """Copies of what the call must not change."""
    if not (arguments and isinstance(lesson := arguments[0], Lesson)):
        return {}
    shared = {f"lesson.fresh[{name!r}]": each.numpy().copy() for name, each in lesson.fresh.items()}
    return shared | (component.state() if method == "evaluate" else {})


def _numbers(
    what: str, value: Any, low: float = -np.inf, high: float = np.inf, infinite: bool = False
) -> Iterator[str]:
    array = np.asarray(value.detach() if torch.is_tensor(value) else value, float)
    wrong = ~((array >= low) & (array <= high) & (np.isfinite(array) | infinite))
    if wrong.any():
        yield f"gave {array[wrong][0]:g} as {what}"


def _carry(carry: Mapping[str, Any], batch: int | None = None) -> Iterator[str]:
    for name, value in carry.items():
        if not torch.is_tensor(value):
            yield f"put a {type(value).__name__} into its carry as {name!r}, and not a tensor"
        elif batch is not None and value.shape[:1] != (batch,):
            yield f"gave a carry whose {name!r} does not begin with the batch of {batch}"


def _metrics(component: Component, metrics: Any, lesson: Lesson) -> Iterator[str]:
    for name, value in (metrics or {}).items():
        yield from _numbers(f"the metric {name!r}", value)
    for name, array in component.state().items():
        if not name.endswith(component.unfilled):
            yield from _numbers(f"a value of {name}", array)


def _prediction(_: Dynamics, guess: Any, slots: torch.Tensor, *rest: Any) -> Iterator[str]:
    if not guess.mean.shape == guess.variance.shape == slots.shape:
        yield f"gave a mean or a variance that lacks the slots' shape, {(*slots.shape,)}"
    yield from _numbers("a mean", guess.mean)
    yield from _numbers("a variance", guess.variance, low=0)
    yield from _carry(guess.carry, len(slots))


def _segmentation(_: SlotEncoder, result: Any, pixels: Any, before: Any) -> Iterator[str]:
    attention, code, carry = result
    yield from _numbers("an attention", attention, low=0)
    yield from _numbers("a pixel's attention over all slots", attention.sum(1), high=1.001)
    yield from _numbers("a code", code)
    yield from _carry(carry, len(pixels.seeing))


def _reward(_: Drive, reward: Any, percept: Any, carry: Any) -> Iterator[str]:
    yield from _numbers("a reward, which must be from -1 to 1", reward, -1, 1)
    yield from _carry(carry)


def _by_outcome(_: Component, values: Any, percept: Any, *rest: Any) -> Iterator[str]:
    if np.shape(values) not in ((), wanted := rest[-1].miss.shape):
        yield f"gave the shape {np.shape(values)}, and not {wanted}"
    yield from _numbers("an outcome's value", values, infinite=True)


def _residual(_: GoalSpace, gaps: Any, goal: Any, angles: Any, parts: Any) -> Iterator[str]:
    if gaps.ndim != 2 or len(gaps) != len(angles):
        yield f"gave the shape {(*gaps.shape,)}, and not ({len(angles)}, difference)"
    yield from _numbers("a difference", gaps)


_CHECKS: tuple[tuple[type[Component], str, Check], ...] = (
    (Component, "evaluate", _metrics),
    (Component, "calibrate", _metrics),
    (Component, "update", _metrics),
    (SlotEncoder, "segment", _segmentation),
    (Dynamics, "predict", _prediction),
    (Drive, "reward", _reward),
    (Drive, "appeal", _by_outcome),
    (GoalSpace, "misses", _by_outcome),
    (GoalSpace, "appeal", _by_outcome),
    (GoalSpace, "residual", _residual),
)
