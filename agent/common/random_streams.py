"""Random streams. A draw depends on the seed, the part and the tick, and on nothing drawn before.

So there is no generator to save, and a lesion of one part does not reshuffle another.
"""

import hashlib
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

    def number(self, part: str, tick: int = 0) -> int:
        """One 32-bit draw. For any tick but 0 it is a hash, which is far quicker than a stream."""
        if not tick:
            return int(self.stream(part).integers(2**32))
        name = f"{self.seed} {self.reseed} {part} {tick}".encode()
        return int.from_bytes(hashlib.blake2b(name, digest_size=4).digest())
