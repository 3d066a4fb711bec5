"""Scores a copy of the agent on fresh experience."""
