"""S3Q layers 1 and 2: slot encoders, slow features, mutual information, self labels."""
