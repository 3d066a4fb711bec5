"""S3Q layer 1: tokens, slots, slow features and mutual information."""
