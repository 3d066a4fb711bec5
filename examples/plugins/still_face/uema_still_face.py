"""The still-face procedure: a face answers the infant, goes still, and then answers again.

The infant bids by moving a hand or a foot briskly. The face answers by leaning in, with a tilt to
that side. Each phase ends with an event that says how often the infant bid and looked.
"""

import numpy as np

from uema.agent.interfaces import TICK_SECONDS, Care, Carer, Settings, setting

PHASES = ("play", "still", "reunion")
#: Where the face rests and where it leans to, beside the infant, and the ticks that each way takes.
REST, NEAR, LEAN_TICKS = (0.05, 0, 0.52), (0.04, 0, 0.41), 6


class StillFaceSettings(Settings):
    toy: str = setting("face", "The toy that is the face.")
    phase_seconds: float = setting(120.0, "The length of each of the three phases.", ge=1)
    brisk: float = setting(0.3, "Metres a second at which a limb's end makes a bid.", gt=0)
    delay_ticks: int = setting(4, "Ticks from a bid to its answer.", ge=0)


class StillFace(Carer):
    Settings = StillFaceSettings

    def arrange(self, care: Care) -> None:
        start = {"began": care.tick, "phase": 0, "bids": 0, "looks": 0, "side": 0}
        for key, value in (start | {"bid_at": -np.inf, "ends": care.truth.hands}).items():
            care.memory.setdefault(key, value)
        self.place(care, REST, tilt=0, ticks=0)

    def act(self, care: Care) -> None:
        memory, settings = care.memory, self.settings
        if (care.tick - memory["began"]) * TICK_SECONDS >= settings.phase_seconds:
            self.end_phase(care)
        memory["looks"] += int(care.truth.looking[care.toys.index(settings.toy)])
        speeds = np.linalg.norm(care.truth.hands - memory["ends"], axis=1) / TICK_SECONDS
        memory["ends"] = care.truth.hands
        # A new bid counts once an answer to the last would be over, also while the face is still.
        is_ready = care.tick - memory["bid_at"] > settings.delay_ticks + 3 * LEAN_TICKS
        if is_ready and not care.asleep and speeds.max() > settings.brisk:
            memory["bid_at"], memory["bids"] = care.tick, memory["bids"] + 1
            memory["side"] = np.sign(care.truth.hands[speeds.argmax(), 1] - care.frame.chest[1])
        since = care.tick - memory["bid_at"] - settings.delay_ticks
        if PHASES[memory["phase"]] != "still" and since == 0:
            self.place(care, NEAR, tilt=-25 * memory["side"], ticks=LEAN_TICKS)
        elif PHASES[memory["phase"]] != "still" and since == 2 * LEAN_TICKS:
            self.place(care, REST, tilt=0, ticks=LEAN_TICKS)

    def end_phase(self, care: Care) -> None:
        memory = care.memory
        looking = round(float(memory["looks"] / (care.tick - memory["began"])), 3)
        care.log(did="ended", phase=PHASES[memory["phase"]], bids=memory["bids"], looking=looking)
        memory.update(began=care.tick, phase=(memory["phase"] + 1) % len(PHASES), bids=0, looks=0)
        self.place(care, REST, tilt=0, ticks=LEAN_TICKS)

    def place(self, care: Care, position: tuple[float, ...], tilt: float, ticks: int) -> None:
        turn = (0, 0, np.degrees(care.frame.heading) + tilt)
        care.move(self.settings.toy, care.frame.in_room(position), turn, ticks)
