"""A life's metrics and assessments as a TensorBoard run, with the tick as the step."""

from pathlib import Path

from uema.lifecycle import outputs
from uema.lifecycle.errors import needing
from uema.lifecycle.reports import scoring
from uema.lifecycle.reports.export import asked_ticks
from uema.storage.lineage import Lineage


def export_metrics(lineage: Lineage, folder: Path, since: int | None, until: int | None) -> Path:
    """Each life is a run of its own in the folder, so that TensorBoard overlays them."""
    with needing("tensorboard", "--tensorboard"):
        from tensorboard.summary import Writer

    # A metric stands at the end of its interval, which may be the life's newest tick.
    ticks = asked_ticks(lineage, since, until, lineage.tick + 1)
    outputs.make_folder(folder)
    run = folder / lineage.life.name
    outputs.check_new(run)
    points = [(name, *point) for name in lineage.life.metrics for point in lineage.metric(name)]
    for tick, figures in scoring.assessed_ticks(lineage).items():
        points += [(f"assess.{name}", tick, value) for name, value in figures.items()]
    with outputs.appearing(run) as temporary:
        writer = Writer(str(temporary))
        for name, tick, value in points:
            if value is not None and tick in ticks:
                writer.add_scalar(name.replace(".", "/", 1), value, tick)
        writer.close()
    return run
