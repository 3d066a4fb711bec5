"""The slot dynamics T, Hopfield memory and imagination."""
