"""Takes the figures of `assess`, on as many cores as it is given."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from uema.agent.common.devices import CPU
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.groups import GROUPS
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.assessment.worker import Worker
from uema.lifecycle.organism.organism import Organism

#: What it takes a worker to start, and to record the episode that most groups share.
_STARTING_SECONDS = 8


def assess(organism: Organism, patterns: Sequence[str] = ("*",), workers: int = 1) -> Figures:
    """The groups of figures that the patterns could match. Uses the organism up.

    No figure depends on the number of `workers`.
    """
    # A life that lived on a GPU is assessed there if it can be.
    with suppress(ValueError):
        organism.use_device(organism.config.daemon.device)
    heads = [re.split(r"[*?\[]", pattern)[0] for pattern in patterns]
    wanted = [
        number
        for number, group in enumerate(GROUPS)
        if any(_could_match(head, beginning) for head in heads for beginning in group.beginnings)
    ]
    is_worth_sharing = organism.config.preset != "tiny" and organism.scheduler.device == CPU
    own, *others = shared_out(wanted, workers if is_worth_sharing else 1)
    with ExitStack() as stack:
        started = [
            stack.enter_context(closing(Worker(organism, share))) for share in others if share
        ]
        subject = Subject(organism)
        found = {number: GROUPS[number].figures(subject) for number in own}
        for worker in started:
            found |= worker.result()
    # What a worker failed at is taken here, where the failure can be told.
    by_group = (found[n] if n in found else GROUPS[n].figures(subject) for n in wanted)
    return {name: value for figures in by_group for name, value in figures.items()}


def shared_out(groups: list[int], workers: int) -> list[list[int]]:
    """The longest first, each to whoever has least to do. The first share is this process's."""
    shares: list[list[int]] = [[] for _ in range(workers)]
    loads = [0.0] + [_STARTING_SECONDS] * (workers - 1)
    for number in sorted(groups, key=lambda each: -GROUPS[each].seconds):
        is_light = GROUPS[number].seconds < _STARTING_SECONDS
        least = 0 if is_light or GROUPS[number].reads_past else loads.index(min(loads))
        shares[least].append(number)
        loads[least] += GROUPS[number].seconds
    return [sorted(share) for share in shares]


def _could_match(head: str, beginning: str) -> bool:
    is_alike = (":" in head) == (":" in beginning)
    return is_alike and (head.startswith(beginning) or beginning.startswith(head))
