"""A body and a mind joined, with their stages, sleep, probes and recorded row."""
