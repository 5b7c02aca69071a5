"""What a `VecNormalize` knows, as flat arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from headstart.sb3.spaces import Spaces

_OPTIONS = ("training", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon")


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Running statistics of the inputs and of the discounted return."""

    covered: np.ndarray  # which inputs it normalises
    mean: np.ndarray
    variance: np.ndarray
    count: float
    returns: tuple[float, float, float]  # their mean, variance and count
    options: dict[str, Any]  # `VecNormalize`'s keywords

    @classmethod
    def of(cls, wrapper: VecNormalize, spaces: Spaces) -> "Normaliser":
        """A copy of the wrapper's present state."""
        size = len(spaces.interface.inputs)
        covered, mean, variance, count = np.zeros(size, bool), np.zeros(size), np.ones(size), 0.0
        for running, share in _statistics(wrapper, spaces):
            covered[share], count = True, float(running.count)
            mean[share], variance[share] = running.mean.ravel(), running.var.ravel()
        returns = float(wrapper.ret_rms.mean), float(wrapper.ret_rms.var), float(wrapper.ret_rms.count)
        return cls(covered, mean, variance, count, returns, {name: getattr(wrapper, name) for name in _OPTIONS})

    def fresh(self) -> "Normaliser":
        """One with the same options that has seen nothing yet."""
        unseen = RunningMeanStd()
        mean, variance = np.zeros_like(self.mean), np.ones_like(self.variance)
        options = self.options | {"training": True}
        return Normaliser(self.covered, mean, variance, unseen.count, (0.0, 1.0, unseen.count), options)

    def wrap(self, env: VecEnv, spaces: Spaces) -> VecNormalize:
        """The environment under a `VecNormalize` in this state."""
        keys = [key for key, _, share in spaces.parts() if key is not None and self.covered[share].any()]
        wrapper = VecNormalize(env, norm_obs=bool(self.covered.any()), norm_obs_keys=keys or None, **self.options)
        for running, share in _statistics(wrapper, spaces):
            running.mean.flat[:], running.var.flat[:] = self.mean[share], self.variance[share]
            running.count = self.count
        wrapper.ret_rms.mean[...], wrapper.ret_rms.var[...], wrapper.ret_rms.count = self.returns
        return wrapper

    def scaling(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centre, spread and limit of each input: the network hears (input - centre) / spread, within the limit."""
        spread = np.where(self.covered, np.sqrt(self.variance + self.options["epsilon"]), 1)
        return self.mean * self.covered, spread, np.where(self.covered, self.options["clip_obs"], np.inf)


def _statistics(wrapper: VecNormalize, spaces: Spaces) -> list[tuple[RunningMeanStd, slice]]:
    if not wrapper.norm_obs:
        return []
    running: dict[Any, Any] = wrapper.obs_rms if isinstance(wrapper.obs_rms, dict) else {None: wrapper.obs_rms}
    return [(running[key], share) for key, _, share in spaces.parts() if key in running]
