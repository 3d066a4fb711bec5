"""A home with the real organism, for a fixture that a whole module shares."""

from contextlib import closing, contextmanager

import pytest

from tests.support.shell import Shell


@contextmanager
def real_home(tmp_path_factory):
    """Its lives learn inline. Also gives the patch that lasts as long."""
    with (
        closing(Shell(tmp_path_factory.mktemp("real") / "home", stand_in=False)) as shell,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("uema.lifecycle.resources.usable_cores", lambda: 1)
        yield shell, patch
