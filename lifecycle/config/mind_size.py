"""A rough estimate of the memory that a mind needs, so that one too large is never built."""

from uema.lifecycle.config.settings import Config
from uema.lifecycle.errors import InputError

_BASE_BYTES = 1e9
#: A weight is held by two processes, with its gradient, Adam's moments and a checkpoint's copy.
_BYTES_A_WEIGHT = 50
#: What backpropagation keeps of one unit of width: at one tick of a block, and of a slot's rollout.
_BYTES_A_TOKEN_UNIT, _BYTES_A_SLOT_UNIT = 560, 800
#: Both eyes' colour and depth, over a lesson's frames and the rows that await a commit.
_BYTES_A_PIXEL = 1e5


def _parts(config: Config) -> dict[str, float]:
    """Bytes, under the settings that decide them."""
    mind = config.mind
    token_units = mind.blocks * mind.token_width
    return {
        "mind.blocks or mind.token_width": (
            _BYTES_A_WEIGHT * 16 * (mind.blocks + 2) * mind.token_width**2
        ),
        "mind.token_batch, mind.window, mind.blocks or mind.token_width": (
            _BYTES_A_TOKEN_UNIT * mind.token_batch * mind.window * token_units
        ),
        "mind.batch, mind.slots or mind.width": (
            _BYTES_A_WEIGHT * 16 * mind.width**2
            + _BYTES_A_SLOT_UNIT * mind.batch * mind.slots * mind.width
        ),
        "body.eye_pixels": _BYTES_A_PIXEL * config.body.eye_pixels**2,
    }


def gigabytes(config: Config) -> float:
    return (_BASE_BYTES + sum(_parts(config).values())) / 1e9


def refuse_too_large(config: Config, before: Config | None = None) -> None:
    """A life that is already larger than the limit may stay as large as it was `before`."""
    needed, limit = gigabytes(config), config.daemon.max_mind_gb
    if needed > max(limit, gigabytes(before) if before else 0):
        parts = _parts(config)
        raise InputError(
            f"this mind would need about {needed:.0f} GB of memory, and the limit is {limit:g} GB; "
            f"lower {max(parts, key=parts.__getitem__)}, or raise daemon.max_mind_gb"
        )
