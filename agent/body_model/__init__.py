"""UEMA: sense tokens, the forward model, memory, self state, body schema and wellness."""
