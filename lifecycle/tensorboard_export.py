"""A life's metrics and assessments as a TensorBoard run, with the tick as the step."""

from pathlib import Path

from uema.lifecycle import outputs, scoring
from uema.lifecycle.errors import needing
from uema.storage.lineage import Lineage


def export_metrics(lineage: Lineage, folder: Path, since: int | None, until: int | None) -> Path:
    """Each life is a run of its own in the folder, so that TensorBoard overlays them."""
    with needing("tensorboard", "--tensorboard"):
        from tensorboard.summary import Writer

    if not folder.is_dir():
        outputs.check_output(folder, may_replace=False)
        folder.mkdir()
    run, ticks = folder / lineage.life.name, range(since or 0, until or lineage.tick + 1)
    outputs.check_output(run, may_replace=False)
    points = [(name, *point) for name in lineage.life.metrics for point in lineage.metric(name)]
    for tick, figures in scoring.assessed_ticks(lineage).items():
        points += [(f"assess.{name}", tick, value) for name, value in figures.items()]
    with outputs.folder_appearing(run) as temporary:
        writer = Writer(str(temporary))
        for name, tick, value in points:
            if value is not None and tick in ticks:
                writer.add_scalar(name.replace(".", "/", 1), value, tick)
        writer.close()
    return run
