"""A life from birth on: its config, stages, sleep, daemon, branches and assessment."""
