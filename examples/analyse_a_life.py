"""When did a life first tell itself from the world, and would it have without its sight?

python examples/analyse_a_life.py NAME FIGURE.png
"""

import sys
from contextlib import suppress
from pathlib import Path

import matplotlib.pyplot as plt

from uema.api import InputError, lives, open_life

TITLE = "A figure of analyse_a_life.py"

name, figure = sys.argv[1], Path(sys.argv[2])
if figure.exists() and TITLE.encode() not in figure.read_bytes():
    print(f"{figure} exists, and is not this script's figure", file=sys.stderr)
    sys.exit(2)

life = open_life(name)
stages, compared = life.stages, [life]
_, axes = plt.subplots(figsize=(6, 3), layout="constrained")

if "contingency" in stages:
    print("It began to tell itself from the world at tick", stages["contingency"])
    axes.axvline(stages["contingency"], color="grey", linestyle=":")
    twin = f"{name}-half-blind"
    if twin not in lives().index:
        life.branch(twin, at="contingency", settings={"lesions.vision": 0.5})
    end = min(life.tick, 2 * stages.get("dynamics", life.tick))
    compared.append(open_life(twin).live(until=end))
else:
    print(f"At tick {life.tick} it has not begun to tell itself from the world")

if life.tick > stages.get("dynamics", life.tick):
    later = life.episodes().sel(tick=slice(stages["dynamics"], None))
    print("Mean surprise while awake:", float(later.surprise.where(~later.asleep).mean()))

for each in compared:
    with suppress(InputError):  # There is no such metric before the first lesson.
        axes.plot(each.metrics("slots.reconstruction").loc[: compared[-1].tick], label=each.name)
        axes.legend()
axes.set(xlabel="tick", ylabel="error of the slots' picture")
plt.savefig(figure, format=figure.suffix[1:] or "png", dpi=200, metadata={"Title": TITLE})
