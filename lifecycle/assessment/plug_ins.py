"""The plug-ins' own figures: their metrics, as a copy of the life lives a few lessons on."""

from collections import defaultdict
from contextlib import closing

import numpy as np

from uema.agent import plugins
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.organism.continued_past import ContinuedPast
from uema.lifecycle.organism.organism import Organism

_LESSONS = 3


def own_metrics(subject: Subject) -> Figures:
    """What `evaluate` gives is of ticks that the plug-in has not trained on."""
    organism, mind = subject.organism, subject.config.mind
    every = (*organism.components, *organism.probes.each)
    names = [each.name for each in every if plugins.is_plugin(each.name)]
    if not names:
        return {}
    past, found = ContinuedPast(organism.past, organism.tick), defaultdict(list)
    with closing(Organism(subject.config, past, organism.model)) as copy:
        copy.restore(organism.state())
        for _ in range(_LESSONS * mind.lesson_ticks):
            moment = copy.step()
            past.rows.append(moment.row)
            for name, value in moment.metrics.items():
                if name.partition(".")[0] in names:
                    found[f"plugins.{name}"].append(value)
    return {name: float(np.mean(values)) for name, values in sorted(found.items())}
