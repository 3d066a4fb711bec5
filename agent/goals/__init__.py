"""UEMA's intention: goal spaces, drives, the choice of a goal, and the search for a movement."""
