"""What a checkpoint's mind imagines from a recorded moment, under the commands that followed."""

from dataclasses import dataclass
from pathlib import Path

import torch

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.common.saved_state import within
from uema.agent.knowledge import Knowledge
from uema.agent.slots.perception import as_tensors
from uema.agent.world_model.causal_dynamics import LEAD_IN
from uema.agent.world_model.scoring import IMAGINATION_TICKS, Windows
from uema.lifecycle.config.settings import Config
from uema.lifecycle.organism.upgrades import upgraded
from uema.lifecycle.pictures.drawing import decoded
from uema.storage import checkpoints
from uema.storage.recording import Recording

EVERY = 4
#: The last mind that was loaded, by its file.
_loaded: dict[Path, Knowledge] = {}


@dataclass(frozen=True)
class Imagery:
    checkpoint_tick: int
    #: Frames EVERY ticks apart: imagined, as the slots then were, and as the left eye saw them.
    imagined: Array
    perceived: Array
    seen: Array


@torch.no_grad()
def imagined(
    recording: Recording, tick: int, plan: BodyPlan, config: Config, checkpoint: Path, then: int
) -> Imagery | None:
    """None unless the ticks around it were lived awake."""
    start, stop = tick - LEAD_IN, tick + IMAGINATION_TICKS + 1
    if start < 0 or stop > recording.length:
        return None
    rows = recording.read(("slots", "efference", "settled", "eye_left"), start, stop)
    if not rows["settled"].all():
        return None
    if checkpoint not in _loaded:
        _loaded.clear()
        knowledge = Knowledge(plan, config.mind, RandomStreams(0))
        learned = within("schooling/learned/knowledge", upgraded(checkpoints.load(checkpoint)[0]))
        # The body model plays no part, and may have senses that are not installed here.
        knowledge.take_layers(learned)
        _loaded[checkpoint] = knowledge
    knowledge, lived = _loaded[checkpoint], as_tensors(rows)
    windows = Windows(knowledge.rebound(lived["slots"])[None], lived["efference"][None])
    rollout = torch.cat([windows.start, windows.rollout(knowledge, 1 - config.lesions.memory)[0]])
    shown = slice(LEAD_IN, None, EVERY)
    return Imagery(
        then,
        decoded(rollout[::EVERY].numpy()),
        decoded(rows["slots"][shown]),
        rows["eye_left"][shown],
    )
