"""`make fixture`: store a tiny life and its branch, which every later version must continue."""

import shutil
import tempfile
from contextlib import closing
from importlib import metadata
from pathlib import Path

from tests.support.shell import ROOT, Shell

FIXTURES = ROOT / "tests" / "fixtures"
SMALLEST = ("--set=body.eye_pixels=8", "--set=sleep.awake_ticks=10", "--set=stages.force_every=9")


def main():
    with tempfile.TemporaryDirectory() as folder:
        with closing(Shell(Path(folder) / "home", stand_in=False)) as uema:
            uema.live("parent", 70, *SMALLEST)
            uema("branch", "parent@66", "child", "--set=lesions.gate=0.5")
            uema.live("child", 72)
        (uema.path / "reserve").unlink()
        FIXTURES.mkdir(exist_ok=True)
        name = FIXTURES / f"home-{metadata.version('uema-agent')}"
        archive = Path(shutil.make_archive(str(name), "xztar", uema.path))
    print(f"{archive}: {archive.stat().st_size} bytes")


if __name__ == "__main__":
    main()
