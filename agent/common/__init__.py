"""What all components share: readings, stages, random streams, saved state, layers."""
