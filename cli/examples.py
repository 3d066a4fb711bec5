"""What each command's help ends with."""

EXAMPLES = {
    "start": ("start ada --until coherence", "start ada --for 8h --detach"),
    "pause": ("pause ada",),
    "resume": ("resume ada",),
    "stop": ("stop ada",),
    "list": ("list --json",),
    "status": ("status ada",),
    "history": ("history ada --kind stage", "history ada --metric surprise --output surprise.csv"),
    "logs": ("logs ada --lines 20",),
    "config": ("config ada@dynamics",),
    "specialists": ("specialists ada", "specialists ada 2"),
    "dreams": ("dreams ada", "dreams ada 12 --picture dream.png"),
    "branch": ("branch ada@dynamics numb --set lesions.touch=1",),
    "assess": ("assess ada --picture slots.png", "assess ada --every 6000 --only 'skills.reach*'"),
    "export": ("export ada ada.zarr --masks", "export ada --tensorboard runs"),
    "compare": ("compare ada numb --output both.csv",),
    "cohort": ("cohort studies/nursery.toml --jobs 2",),
    "experiment": ("experiment", "experiment all --quick", "experiment self --seeds 6 --json"),
    "bench": ("bench", "bench ada --json"),
    "view": ("view ada --port 8642",),
    "report": ("report ada --with numb --output ada.html",),
    "video": ("video ada --since 12000 --until 12400 --output reach.gif",),
    "mjcf": ("mjcf infant.xml --age 6", "mjcf ada.mjz --from ada@dynamics"),
    "verify": ("verify ada --repair",),
    "gc": ("gc --yes",),
    "delete": ("delete numb",),
    "rebuild": ("rebuild",),
    "pack": ("pack ada ada.pack",),
    "unpack": ("unpack ada.pack --name ada2",),
    "doctor": ("doctor",),
    "plugins": ("plugins --json",),
}


def epilog(command: str) -> str:
    # The backspace keeps click from wrapping the lines into one.
    return "\b\nExamples:\n" + "\n".join(f"  uema-agent {line}" for line in EXAMPLES[command])
