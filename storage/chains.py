"""A folder's commits, linked into chains. A life has one, unless two copies of it have diverged."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from uema.storage.errors import DamagedFileError
from uema.storage.folders import LifeFolder, read_commit
from uema.storage.manifests import can_follow, ends_in, fingerprint
from uema.storage.records import Commit, LifeRecord

_SELDOM_CHANGED = ("first_config", "layout", "environment")


@dataclass(frozen=True)
class Chain:
    """Commits that follow one another, oldest first. Those that cannot be read are not in it."""

    commits: list[Commit]

    @property
    def life(self) -> LifeRecord:
        return self.commits[-1].life

    @property
    def has_beginning(self) -> bool:
        first = self.commits[0].life
        return first.serial == first.first_serial or any(c.whole for c in self.commits)

    def until(self, serial: int) -> "Chain":
        return Chain([commit for commit in self.commits if commit.life.serial <= serial])

    def passes(self, life: LifeRecord) -> bool:
        return any(ends_in(commit, life) for commit in self.commits)

    def lacking(self, newest: int) -> list[int]:
        """The serials up to `newest` that a rebuild needs, and that are not in the chain."""
        held = {commit.life.serial for commit in self.commits}
        return [serial for serial in range(self.first_needed, newest + 1) if serial not in held]

    @property
    def first_needed(self) -> int:
        restated = (commit.life.serial for commit in self.commits if commit.whole)
        return max(restated, default=self.life.first_serial)

    def summed(self) -> Commit:
        """The chain as one commit, which restates all of the life's own rows."""
        counted: list[Commit] = []
        for commit in self.commits:
            if commit.whole:
                # A commit that was out of reach when the catalogue was restated still counts.
                known = {row.serial for row in commit.files} | {e.serial for e in commit.events}
                counted = [c for c in counted if not c.whole and c.life.serial not in known]
            counted.append(commit)
        removed_by = {name: c.life.serial for c in self.commits for name in c.removed}
        files = {
            file.name: file
            for commit in counted
            for file in commit.files
            if removed_by.get(file.name, 0) < commit.life.serial
        }
        return replace(
            self.commits[-1],
            files=tuple(files.values()),
            events=tuple(event for commit in counted for event in commit.events),
            dreams=tuple(d for commit in counted for d in commit.dreams if d.file in files),
            metrics={tick: row for commit in counted for tick, row in commit.metrics.items()},
            removed=(),
            whole=True,
        )


def chains_in(folder: LifeFolder) -> list[Chain]:
    """One for each commit that no other follows. They share the commits before they part."""
    commits = _readable(folder)
    by_serial: dict[int, list[str]] = defaultdict(list)
    before: dict[str, str | None] = {}
    previous: list[str] = []
    for key, commit in commits.items():
        by_serial[commit.life.serial].append(key)
    for keys in by_serial.values():
        for key in keys:
            fitting = (other for other in previous if _fits(commits[key], commits[other]))
            named = commits[key].follows
            before[key] = named if named in before else next(fitting, None)
        previous = keys
    followed, chains = set(before.values()), []
    for newest in (key for key in commits if key not in followed):
        keys = [newest]
        while earlier := before[keys[-1]]:
            keys.append(earlier)
        chains.append(Chain([commits[key] for key in reversed(keys)]))
    return chains


def _readable(folder: LifeFolder) -> dict[str, Commit]:
    """By fingerprint, in the order of their serials."""
    found: dict[str, Commit] = {}
    copies = folder.copies_by_serial()
    for serial in folder.serials():
        paths = [folder.manifest_path(serial), *(folder.copies / n for n in copies.get(serial, ()))]
        for path in paths:
            if path.stem.partition("-")[2] not in found:
                with suppress(DamagedFileError):
                    commit = _sharing(read_commit(path), next(reversed(found.values()), None))
                    found[fingerprint(commit)] = commit
    return found


def _sharing(commit: Commit, earlier: Commit | None) -> Commit:
    """Most of a manifest repeats the one before, and a long life has tens of thousands."""
    if earlier is None:
        return commit
    then = vars(earlier.life)
    same = {key: then[key] for key in _SELDOM_CHANGED if then[key] == getattr(commit.life, key)}
    return replace(commit, life=replace(commit.life, **same))


def _fits(commit: Commit, earlier: Commit) -> bool:
    names_another = commit.follows and commit.life.serial == earlier.life.serial + 1
    return not names_another and can_follow(commit, earlier.life)
