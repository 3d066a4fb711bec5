"""A whole state as one safetensors file. Nothing in it is ever unpickled."""

import hashlib
import json
from pathlib import Path

import numpy as np
import safetensors.numpy

from uema.storage import files
from uema.storage.records import Arrays, Json

SUFFIX = ".safetensors"
_CONTEXT = "__context__"


def digest(state: Arrays) -> str:
    """A hash of every array's name, type, shape and bytes."""
    total = hashlib.sha256()
    for name in sorted(state):
        array = np.asarray(state[name])
        total.update(f"{name}\0{array.dtype.str}\0{array.shape}\0".encode())
        total.update(array.tobytes())
    return total.hexdigest()


def encode(state: Arrays, context: Json) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: np.asarray(array, order="C") for name, array in state.items()}
    arrays[_CONTEXT] = np.frombuffer(json.dumps(context).encode(), np.uint8)
    return safetensors.numpy.save(arrays)


def load(path: Path) -> tuple[Arrays, Json]:
    arrays = safetensors.numpy.load(files.read_verified(path))
    context = json.loads(arrays.pop(_CONTEXT).tobytes())
    return {name: arrays[name].copy() for name in sorted(arrays)}, context
