"""S3Q layer 4: candidate movements, their evaluation, and the suppression gate."""
