"""Random streams named by what they are for, so that no result depends on the order of the work."""

import hashlib

import numpy as np


def key(seed: int, *labels: int | str) -> int:
    """A 63-bit number that depends only on the seed and the labels, as in `key(0, "generation", 3)`."""
    name = "/".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1


def stream(seed: int, *labels: int | str) -> np.random.Generator:
    """The generator of that name."""
    return np.random.default_rng(key(seed, *labels))
