"""The built-in columns' descriptions, and a layout of release 0.1.0 filled in from them."""

import warnings
from dataclasses import replace

from uema.agent.action.columns import ACTION
from uema.agent.body import columns as body
from uema.agent.body_model.columns import BODY_MODEL, SCHEMA
from uema.agent.coherence.columns import MODES, VALENCE
from uema.agent.common.columns import Axis, Columns, distinct
from uema.agent.goals.columns import INTENTION, REWARD, SPECIALISTS
from uema.agent.slots.columns import LABELS, PERCEPTION, SLOW_FEATURES
from uema.agent.world_model.columns import DYNAMICS, MEMORY
from uema.lifecycle.config import configuration
from uema.lifecycle.lives import loader
from uema.lifecycle.lives.restore import stored_model
from uema.storage.errors import DamagedFileError
from uema.storage.lineage import Lineage
from uema.storage.recording import CHECKSUM, CHECKSUM_COLUMN
from uema.storage.records import Layout, StoredColumn

BUILT_IN: Columns = {
    **body.CLOCK, **body.SENSES, **body.CONDITION, **PERCEPTION, **SLOW_FEATURES, **LABELS,
    **DYNAMICS, **MEMORY, **ACTION, **VALENCE, **MODES, **BODY_MODEL, **SCHEMA, **REWARD,
    **INTENTION, **SPECIALISTS, **body.TRUTH, **body.OBSERVED,
}  # fmt: skip


def described_layout(lineage: Lineage) -> Layout:
    """A life of release 0.1.0 stores descriptions and labels only once it has gone on."""
    layout = lineage.life.layout
    if any(column.description for column in layout.values()):
        return layout
    senses = lineage.events(["birth"])[0].details["anatomy"]["senses"]
    axes = _body_axes(lineage) | {"sense": senses}
    names = {axis: distinct(places) for axis, places in axes.items() if not isinstance(places, int)}

    def described(name: str, stored: StoredColumn) -> StoredColumn:
        known = BUILT_IN.get(name) or body.added_sense(name)
        return replace(
            stored,
            description=known.description,
            unit=known.unit,
            meanings=known.meanings,
            labels={axis: names[axis] for axis in stored.dimensions if axis in names},
        )

    return {name: described(name, each) for name, each in layout.items()} | {
        CHECKSUM: CHECKSUM_COLUMN
    }


def _body_axes(lineage: Lineage) -> dict[str, Axis]:
    try:
        model = stored_model(lineage)
    except DamagedFileError as error:
        # The episodes of a life that has lost its body file can still be rescued.
        warnings.warn(f"the body's names are left out: {error}", stacklevel=2)
        toys = lineage.life.layout.get("truth_toys")
        return {"toy": [f"toy {n}" for n in range(toys.shape[0] if toys else 0)]}
    return loader.axes_of_release(configuration.stored_config(lineage.life.config), model)
