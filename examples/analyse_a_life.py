"""When did a life first tell itself from the world, and would it have without its sight?

python examples/analyse_a_life.py NAME FIGURE.png
"""

import sys

import matplotlib.pyplot as plt

from uema.api import lives, open_life

name, figure = sys.argv[1:]
life = open_life(name)
stages = life.stages
print("It began to tell itself from the world at tick", stages["contingency"])

episodes = life.episodes()
awake = episodes.sel(tick=slice(stages["dynamics"], None))
print("Mean surprise while awake:", float(awake.surprise.where(~awake.asleep).mean()))

twin = f"{name}-half-blind"
if twin not in lives().index:
    life.branch(twin, at="contingency", settings={"lesions.vision": 0.5})
half_blind = open_life(twin).live(until=min(life.tick, 2 * stages["dynamics"]))

_, axes = plt.subplots(figsize=(6, 3), layout="constrained")
for each in (life, half_blind):
    curve = each.metrics("slots.reconstruction").loc[: half_blind.tick]
    axes.plot(curve, label=each.name)
axes.axvline(stages["contingency"], color="grey", linestyle=":")
axes.set(xlabel="tick", ylabel="error of the slots' picture")
axes.legend()
plt.savefig(figure, dpi=200)
