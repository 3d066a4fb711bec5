"""A life's own copies of its toys' images and meshes. Each is stored once, by its content."""

from uema.agent.toy_files import copies
from uema.storage import files
from uema.storage.lineage import Lineage
from uema.storage.records import FileRecord
from uema.storage.writer import Writer


def hold(lineage: Lineage) -> None:
    """From now on, this process can build any scene of that life."""
    for file in lineage.files("toy"):
        copies.hold(files.read_verified(lineage.home.path_of(file)))


def write_new(writer: Writer, settings: object) -> list[FileRecord]:
    """Those that the settings refer to, and that the life neither has nor inherits."""
    if not (needed := copies.held_for(settings)):
        return []
    stored = {file.name for file in Lineage.of(writer.home, writer.life).files("toy")}
    new = [each for each in needed if files.content_name(each, copies.SUFFIX) not in stored]
    return [writer.write_file("toy", content, copies.SUFFIX, 0, 0) for content in new]
