"""Many Minds: mastered skills pass to specialists, built from the agent's own parts."""
