"""Takes some groups of figures in a process of its own, on its own copy of the organism."""

import os
import pickle  # noqa: TID251 (only what this assessment's own process has just written)
import subprocess
import sys
import tempfile

from uema.agent.toy_files import copies
from uema.lifecycle.assessment.episode import Figures
from uema.lifecycle.assessment.groups import GROUPS
from uema.lifecycle.assessment.subject import Subject
from uema.lifecycle.organism.continued_past import ContinuedPast
from uema.lifecycle.organism.organism import Organism


class Worker:
    """It begins at once, from the organism's present state."""

    def __init__(self, organism: Organism, groups: list[int]) -> None:
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        with tempfile.TemporaryFile() as task:
            pickle.dump((organism.config, organism.model, organism.state(), groups), task)
            pickle.dump(copies.held_for(organism.config), task)
            task.seek(0)
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    __name__,
                    str(self._answer.fileno()),
                    str(os.getpid()),
                ],
                stdin=task,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[self._answer.fileno()],
            )

    def result(self) -> dict[int, Figures]:
        """By group. Empty if it failed."""
        if self._process.wait():
            return {}
        self._answer.seek(0)
        return dict(pickle.load(self._answer))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answer.close()


def _work(answer: int, parent: int) -> None:
    config, model, state, groups = pickle.load(sys.stdin.buffer)
    for content in pickle.load(sys.stdin.buffer):
        copies.hold(content)
    organism = Organism(config, ContinuedPast(), model)
    organism.restore(state)
    subject = Subject(organism)
    # It takes no further group once nobody is left to ask for it.
    found = {number: GROUPS[number].figures(subject) for number in groups if os.getppid() == parent}
    with os.fdopen(answer, "wb") as file:
        pickle.dump(found, file)


if __name__ == "__main__":
    _work(*map(int, sys.argv[1:]))
