"""S3Q layer 5: surprise, valence, response modes and precision."""
