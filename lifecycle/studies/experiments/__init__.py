"""The falsification tests of S3Q, and three more. docs/experiments.md is their protocol."""
