"""Failures that a user is told of in one line."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_MOST_CHOICES_LISTED = 12


class InputError(ValueError):
    """An option, a setting, a name or a file is wrong."""


class LifeError(Exception):
    """The input was fine, and the thing could not be done."""


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of what an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LifeError(
            f"{purpose} needs {error.name}; install the `{extra}` extra, as with "
            f'`pip install ".[{extra}]"` in a checkout'
        ) from error


def unknown(what: str, word: str, choices: Iterable[str]) -> InputError:
    """Name the bad word, and the nearest valid one or all of them."""
    valid = list(choices)
    message = f"unknown {what} {word[:100]!r}"
    is_short_list = len(valid) <= _MOST_CHOICES_LISTED
    nearest = difflib.get_close_matches(word[:100], valid, n=1, cutoff=0.6 if is_short_list else 0)
    if valid and is_short_list:
        message += f"; choose from {', '.join(valid)}"
    if nearest and len(valid) > 1:
        message += f"; did you mean {nearest[0]!r}?"
    return InputError(message)
