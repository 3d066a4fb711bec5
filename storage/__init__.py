"""The SQL catalogue, zarr episodes and checkpoints."""
