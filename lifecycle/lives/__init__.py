"""Stored lives: birth, restoring, branching, committing, packing and repair."""
