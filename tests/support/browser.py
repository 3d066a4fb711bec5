"""Headless Chromium, from the PATH, that asks nothing of the network by itself."""

import shutil

_OFFLINE = ("background-networking", "component-update", "sync", "quic")


def launched(playwright):
    switches = [*(f"--disable-{name}" for name in _OFFLINE), "--no-first-run"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=switches)
