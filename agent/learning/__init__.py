"""A lesson: the batches that it is made of, and the loop over components."""
