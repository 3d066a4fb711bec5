"""Two ways to a scene of your own: other toys for the infant, or a whole MJCF file."""

from pathlib import Path

from uema.api import start_life

plum = {"name": "plum", "position": [0.05, 0.0, 0.33], "colour": [0.6, 0.1, 0.7]}
arrival = {"tick": 30, "set": {"scene.toys": [plum], "scene.goal": "plum"}}
infant = start_life("plum", {"preset": "tiny", "scene.without": ["burr"], "schedule": [arrival]})
toys = infant.live(until=40).episodes(truth=True).truth_toys.sel(tick=[29, 30])
print("Toys before and after:", toys.notnull().all("xyz").sum("toy").values.tolist())

model = Path(__file__).with_name("table_arm.xml")
arm = start_life("arm", {"preset": "tiny", "body.model": str(model), "scene.goal": "puck"})
print("The arm's motors:", arm.live(until=40).specialists().motors[0])
