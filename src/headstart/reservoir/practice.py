"""The latest steps of a policy's learning, which it keeps so that a transfer can rehearse them."""

from typing import NamedTuple

import numpy as np

MOST_STEPS, MOST_NUMBERS = 30_000, 750_000
LARGEST = 60_000  # of a scaled input, as a float16 holds it
CUT, ACTED, TERMINAL = range(3)  # a status: nothing is known of what followed; the next row followed; nothing could


class Practice(NamedTuple):
    """A row for each of T observations, in the order of play."""

    inputs: np.ndarray  # (T, K), scaled
    levels: np.ndarray  # (T, L): of the action that was taken
    allowed: np.ndarray  # (T, discrete actions)
    rewards: np.ndarray  # (T,)
    status: np.ndarray  # (T,)

    def compact(self) -> "Practice":
        """The latest rows, as few and as coarse as a file keeps them."""
        kept = min(MOST_STEPS, MOST_NUMBERS // (self.inputs.shape[1] + self.levels.shape[1]))
        inputs, levels, allowed, rewards, status = (array[-kept:] for array in self)
        inputs, status = inputs.clip(-LARGEST, LARGEST).astype(np.float16), status.astype(np.int8)
        status[-1] = CUT if status[-1] == ACTED else status[-1]
        return Practice(inputs, levels.astype(np.float16), allowed != 0, rewards.astype(np.float32), status)

    def check(self, inputs: int, actions: int, discrete: int) -> None:
        """Raise a ValueError unless it suits an interface of those sizes. The kernel trusts the last status."""
        for array, shape in zip(self, [(inputs,), (actions,), (discrete,), (), ()], strict=True):
            if array.shape != (len(self.status), *shape) or not np.isfinite(array.astype(np.float32)).all():
                raise ValueError("its practice must be finite numbers that fit its inputs and actions")
        ends = self.status[-1] != ACTED and np.isin(self.status, (CUT, ACTED, TERMINAL)).all()
        if not ends or (abs(self.inputs) > LARGEST).any():
            raise ValueError("its practice makes no sense")
