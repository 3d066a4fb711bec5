"""Self/world labels and wellness."""
