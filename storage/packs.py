"""A life with all that it inherited as one file: an uncompressed zip with a manifest."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from uema.storage import files
from uema.storage.errors import BadRequestError, DamagedFileError, StorageError
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.manifests import decode_manifest, encode_manifest
from uema.storage.records import NUMBER_TYPES, Commit, LifeRecord
from uema.storage.writer import creating

_MANIFEST = "uema-pack-1.manifest"

OnProgress = Callable[[int, int], None]


def pack(lineage: Lineage, path: Path, on_progress: OnProgress) -> None:
    """The pack's life has no parent: what it inherited becomes its own."""
    listed = lineage.files()
    passing = [file for file in listed if file.kind == "checkpoint" and not file.permanent]
    # The checkpoints that a running daemon will thin out are copied first, or not at all.
    chosen = passing[-2:] + [file for file in listed if file not in passing]
    life = replace(lineage.life, parent_id=None, branch_tick=0)
    own = sorted((replace(file, life_id=life.id) for file in chosen), key=lambda file: file.start)
    commit, names = lineage.restated_as(life), {file.name for file in chosen}
    dreams = tuple(dream for dream in commit.dreams if dream.file in names)
    commit = replace(commit, files=tuple(own), dreams=dreams)
    with files.replacing(path) as target, zipfile.ZipFile(target, "w") as archive:
        archive.writestr(_MANIFEST, encode_manifest(commit))
        for done, file in enumerate(chosen, 1):
            archive.writestr(file.name, files.read_verified(lineage.home.path_of(file)))
            on_progress(done, len(chosen))


@dataclass(frozen=True)
class Pack:
    """An open pack, with the one commit that restates its life."""

    path: Path
    archive: zipfile.ZipFile
    commit: Commit

    def check_files(self, on_progress: OnProgress) -> None:
        for done, file in enumerate(self.commit.files, 1):
            content = _member(self.archive, file.name, self.path)
            if len(content) != file.size or not file.name.startswith(
                files.content_name(content, ".")
            ):
                raise BadRequestError(
                    f"{self.path} is damaged: {file.name} does not match its hash"
                )
            on_progress(done, len(self.commit.files))

    def unpack(self, home: Home, name: str, on_progress: OnProgress) -> LifeRecord:
        """Files are named by their own hash, so nothing in a pack decides where a byte goes."""
        packed = self.commit
        if sum(file.size for file in packed.files) > home.free_bytes():
            raise StorageError(f"there is not enough room in {home.path} for {self.path}")
        self.check_files(on_progress)
        home.create()
        with creating(home, name, after_serial=packed.life.serial) as writer:
            for done, file in enumerate(packed.files, 1):
                content = _member(self.archive, file.name, self.path)
                writer.folder.write_file(content, file.name[64:])
                on_progress(done, len(packed.files))
            new = writer.life
            life = replace(
                packed.life,
                id=new.id,
                name=name,
                condition="alive",
                parent_id=None,
                branch_tick=0,
                first_serial=new.first_serial,
                serial=new.first_serial,
                born_at=new.born_at,
            )
            return writer.publish(replace(packed, removed=(), whole=True).of(life)).life


@contextmanager
def opened(path: Path) -> Iterator[Pack]:
    try:
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise BadRequestError(f"{path}: {error.strerror}") from None
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise BadRequestError(f"{path} is not a pack, or is cut short") from None
    with archive:
        if _MANIFEST not in archive.namelist():
            raise BadRequestError(f"{path} is not a pack of this version of uema-agent")
        try:
            commit = decode_manifest(_member(archive, _MANIFEST, path), path)
        except DamagedFileError as error:
            raise BadRequestError(str(error)) from None
        names = [file.name for file in commit.files]
        if (
            sorted(archive.namelist()) != sorted([_MANIFEST, *set(names)])
            or len(set(names)) < len(names)
            or any(column.dtype not in NUMBER_TYPES for column in commit.life.layout.values())
        ):
            raise BadRequestError(f"{path} is damaged: it does not hold what its manifest lists")
        yield Pack(path, archive, commit)


def _member(archive: zipfile.ZipFile, name: str, path: Path) -> bytes:
    # An uncompressed member cannot be larger than the pack, whatever its header says.
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise BadRequestError(f"{path} is not a pack: {name} is compressed")
    try:
        return archive.read(name)
    except Exception as error:  # A flipped bit in a header can raise nearly anything.
        raise BadRequestError(f"{path} is damaged: {error}") from None
