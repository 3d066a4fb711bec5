"""Random streams. A draw depends on the seed, the part and the tick, and on nothing drawn before.

So there is no generator to save, and a lesion of one part does not reshuffle another.
"""

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class RandomStreams:
    """Gives the generator of each (part, tick) of one life."""

    seed: int
    reseed: int = 0

    def stream(self, part: str, tick: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.reseed, zlib.crc32(part.encode()), tick])
