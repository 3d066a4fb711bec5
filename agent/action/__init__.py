"""S3Q layer 4: babbling, action evaluation and the suppression gate."""
