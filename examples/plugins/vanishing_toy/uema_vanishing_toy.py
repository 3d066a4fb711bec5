"""A test of object permanence: a toy passes behind a screen, and sometimes does not come out.

In each trial it crosses the view from a random side. An event marks the tick on which it is hidden,
so that the surprise and the looking that follow can be compared between the two outcomes.
"""

import numpy as np

from uema.agent.interfaces import Care, Carer, Settings, setting

#: Beside the infant: the screen, the toy behind it, and the way from there to the edge of the view.
SCREEN, HIDDEN, ASIDE = np.array([(0.06, 0, 0.44), (0.075, 0, 0.52), (0, 0.55, 0)])


class VanishingToySettings(Settings):
    toy: str = setting("ball", "The toy that crosses.")
    screen: str = setting("screen", "The toy that hides it.")
    crossing_ticks: int = setting(80, "Ticks that it takes to cross.", ge=10)
    pause_ticks: int = setting(40, "Ticks between two trials.", ge=1)
    familiar_trials: int = setting(10, "Trials at first in which it always comes out.", ge=0)
    vanishing: float = setting(0.25, "The share of later trials in which it does not.", ge=0, le=1)


class VanishingToy(Carer):
    Settings = VanishingToySettings

    def arrange(self, care: Care) -> None:
        care.memory.setdefault("trials", 0)
        # Ticks since the present trial began.
        care.memory["clock"] = 0
        self.set_screen(care)
        care.put_away(self.settings.toy)

    def act(self, care: Care) -> None:
        memory, settings = care.memory, self.settings
        if memory["clock"] == 0:
            if care.asleep:
                return
            self.set_screen(care)
            aside = care.random().choice([-1, 1]) * ASIDE
            care.move(settings.toy, care.frame.in_room(HIDDEN + aside))
            care.move(
                settings.toy, care.frame.in_room(HIDDEN - aside), ticks=settings.crossing_ticks
            )
        elif memory["clock"] == settings.crossing_ticks // 2:
            memory["trials"] += 1
            is_test = memory["trials"] > settings.familiar_trials
            vanishes = bool(is_test and care.random().random() < settings.vanishing)
            if vanishes:
                care.put_away(settings.toy)
            care.log(did="hid the toy", trial=memory["trials"], vanishes=vanishes)
        elif memory["clock"] == settings.crossing_ticks:
            care.put_away(settings.toy)
        memory["clock"] = (memory["clock"] + 1) % (settings.crossing_ticks + settings.pause_ticks)

    def set_screen(self, care: Care) -> None:
        turn = (0, 0, np.degrees(care.frame.heading))
        care.move(self.settings.screen, care.frame.in_room(SCREEN), turn)
