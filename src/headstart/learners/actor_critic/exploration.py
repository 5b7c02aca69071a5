"""The noise of exploring actions. Some of it is held for many steps, so that the agent gets somewhere."""

import math
from collections.abc import Iterator

import numpy as np

HELD = 0.3  # the share of the noise that is held
BLOCK = 256  # steps that are drawn at once
HOLDS = 2, 32  # the range of a block's mean time between fresh draws


def noise(rng: np.random.Generator, discrete: int, continuous: int) -> Iterator[np.ndarray]:
    """For each step, Gumbel noise for each discrete action and normal noise for the rest."""
    shares = np.log([HELD, 1 - HELD])[:, None, None]
    while True:
        renewed = rng.random(BLOCK) < math.exp(-rng.uniform(*np.log(HOLDS)))
        since = np.maximum.accumulate(renewed * np.arange(BLOCK))
        slow, fast = rng.gumbel(size=(2, BLOCK, discrete)) + shares
        choices = np.maximum(slow[since], fast)
        slow, fast = rng.standard_normal((2, BLOCK, continuous)) * np.exp(shares / 2)
        yield from np.hstack([choices, slow[since] + fast])
