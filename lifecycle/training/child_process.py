"""A Python process of our own, and the link to it. It holds only copies, so it may die."""

import contextlib
import pickle  # noqa: TID251 (only what one of these two processes has just written)
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any


class Link:
    """Streams objects. multiprocessing's connection would copy every array three times more."""

    def __init__(self, end: socket.socket) -> None:
        with end:
            self._in, self._out = end.makefile("rb"), end.makefile("wb")

    def send(self, message: object) -> None:
        pickle.dump(message, self._out, protocol=5)
        self._out.flush()

    def recv(self) -> Any:
        return pickle.load(self._in)

    def close(self) -> None:
        self._in.close()
        with contextlib.suppress(OSError):
            self._out.close()


class ChildProcess:
    """Runs `work(link, *arguments)`, which is a function at the top of a module."""

    def __init__(self, work: Callable[..., None], *arguments: object) -> None:
        ours, theirs = socket.socketpair()
        # Through a file, so that this process does not wait while that one imports torch.
        with theirs, tempfile.TemporaryFile() as task:
            pickle.dump((work, arguments), task, protocol=5)
            task.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=task,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._link = Link(ours)

    def send(self, message: object) -> None:
        """If the process has died, `answer` tells."""
        with contextlib.suppress(OSError):
            self._link.send(message)

    def answer(self) -> Any:
        """Its next message, or None if it has died."""
        try:
            return self._link.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            return None

    def close(self) -> None:
        self._link.close()
        self._process.kill()
        self._process.wait()


def _serve(link: Link) -> None:
    # A scheduler signals every process of a job. The parent decides when this one ends.
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(name, signal.SIG_IGN)
    # The link closes when the parent dies, however it dies. Work that fails here is done again in
    # the parent, which reports the failure.
    with contextlib.suppress(Exception):
        work, arguments = pickle.load(sys.stdin.buffer)
        work(link, *arguments)


if __name__ == "__main__":
    _serve(Link(socket.socket(fileno=int(sys.argv[1]))))
