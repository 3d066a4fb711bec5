"""What a checkpoint's mind imagines from a recorded moment, under the commands that followed."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from uema.agent.common.batches import LEAD_IN, as_tensors
from uema.agent.common.component import load_components
from uema.agent.common.layers import seeded
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, BodyPlan
from uema.agent.common.saved_state import within
from uema.agent.components import Components
from uema.agent.world_model.scoring import IMAGINATION_TICKS, Windows
from uema.lifecycle.config.settings import Config
from uema.lifecycle.organism.upgrades import upgraded
from uema.lifecycle.pictures.drawing import decoded
from uema.lifecycle.training.learner_process import fix_arithmetic
from uema.storage import checkpoints
from uema.storage.recording import Recording

EVERY = 4


class _LastMind:
    """The mind that was loaded last. Building one takes longer than loading another's weights."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._held: tuple[BodyPlan, Config, Path, Components] | None = None

    def of(self, plan: BodyPlan, config: Config, checkpoint: Path) -> Components:
        held, self._held = self._held, None
        if held and held[0] is plan and held[1] == config:
            loaded, parts = held[2:]
        else:
            # Goals and drives play no part, nor do added senses, and they may not be installed.
            mind = config.mind.model_copy(update={"goal_spaces": (), "drives": ()})
            settings = config.model_copy(update={"mind": mind})
            loaded, parts = None, Components(replace(plan, added_senses={}), settings)
        if loaded != checkpoint:
            state = upgraded(checkpoints.load(checkpoint)[0], config)
            load_components(parts.layers, within("training/learned", state), learns=False)
        self._held = plan, config, checkpoint, parts
        return parts


_last = _LastMind()


@dataclass(frozen=True)
class Imagery:
    """A rollout as pictures, beside what then happened."""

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
    fix_arithmetic()
    lived = as_tensors(rows)
    with _last.lock:
        parts = _last.of(plan, config, checkpoint)
        windows = Windows(
            parts.felt.rebound(lived["slots"])[None], lived["efference"][None], parts.layout
        )
        with seeded(RandomStreams(config.seed), "imagery", tick):
            rollout = parts.imagination.open_loop(
                windows, parts.labels.is_self, 1 - config.lesions.memory
            )
    rollout = torch.cat([windows.start, rollout[0]])
    shown = slice(LEAD_IN, None, EVERY)
    return Imagery(
        then,
        decoded(rollout[::EVERY].numpy()),
        decoded(rows["slots"][shown]),
        rows["eye_left"][shown],
    )
