"""The measures of the experiments: figures of `assess` that are taken only when asked for."""
