"""Cohorts of lives, and the experiments that are made of them."""
