"""Takes some groups of figures in a process of its own, on its own copy of the organism."""

from uema.agent.toy_files import copies
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.groups import GROUPS
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.config.settings import Config
from uema.lifecycle.contract import Arrays
from uema.lifecycle.organism.continued_past import ContinuedPast
from uema.lifecycle.organism.organism import Organism
from uema.lifecycle.training.child_process import ChildProcess, Link


class Worker(ChildProcess):
    """It begins at once, from the organism's present state."""

    def __init__(self, organism: Organism, groups: list[int]) -> None:
        config = organism.config
        toy_files = copies.held_for(config)
        super().__init__(_work, config, toy_files, organism.model, organism.state(), groups)

    def result(self) -> dict[int, Figures]:
        """By group. One that it failed at is missing, with those after it."""
        return dict(iter(self.answer, None))


def _work(
    link: Link,
    config: Config,
    toy_files: list[bytes],
    model: bytes | None,
    state: Arrays,
    own: list[int],
) -> None:
    for content in toy_files:
        copies.hold(content)
    organism = Organism(config, ContinuedPast(), model)
    organism.restore(state)
    subject = Subject(organism)
    # One by one, so that it ends once nobody is left to ask for them.
    for number in own:
        link.send((number, GROUPS[number].figures(subject)))
