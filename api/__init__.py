"""Lives from Python. docs/python.md is the guide."""

from uema.api.agent import Agent
from uema.api.lifetime import Lifetime, lives, open_life, start_life
from uema.lifecycle.errors import InputError, LifeError

__all__ = ["Agent", "InputError", "LifeError", "Lifetime", "lives", "open_life", "start_life"]
