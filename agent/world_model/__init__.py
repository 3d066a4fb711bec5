"""S3Q layers 2 and 3: the dynamics T, Hopfield memory, imagination and dreaming."""
