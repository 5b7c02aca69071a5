"""The algorithms whose networks can be rewired, and where each keeps its layers."""

import inspect
import pkgutil
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart import sb3

Weights = dict[str, np.ndarray]  # a policy's `state_dict`
Path = tuple[str, ...]  # the modules that a signal passes through, in order


@dataclass(frozen=True)
class Algorithm:
    """One of Stable-Baselines3's or sb3-contrib's classes."""

    name: str
    package: str
    actors: tuple[Path, ...]  # from the inputs to a value for each action: the one that acts, then its target network
    optimisers: dict[str, str]  # each one's attribute, and how the names of the weights that it moves begin
    on_policy: bool = False

    @property
    def model_class(self) -> Any:
        sb3.require(self.package)
        return pkgutil.resolve_name(f"{self.package}:{self.name}")

    @property
    def setting_names(self) -> list[str]:
        """The constructor's arguments that a model keeps as attributes."""
        apart = ("policy", "env", "device", "_init_setup_model", "rms_prop_eps", "use_rms_prop")
        return [name for name in inspect.signature(self.model_class).parameters if name not in apart]


_ON_POLICY = (("mlp_extractor.policy_net", "action_net"),), {"policy.optimizer": ""}, True
_ACTOR_AND_CRITIC = {"actor.optimizer": "actor.", "critic.optimizer": "critic."}
_SOFT = (("actor.latent_pi", "actor.mu"),), _ACTOR_AND_CRITIC

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm("PPO", "stable_baselines3", *_ON_POLICY),
        Algorithm("A2C", "stable_baselines3", *_ON_POLICY),
        Algorithm("SAC", "stable_baselines3", *_SOFT),
        Algorithm("TD3", "stable_baselines3", (("actor.mu",), ("actor_target.mu",)), _ACTOR_AND_CRITIC),
        Algorithm(
            "DQN", "stable_baselines3", (("q_net.q_net",), ("q_net_target.q_net",)), {"policy.optimizer": "q_net."}
        ),
        Algorithm("TQC", "sb3_contrib", *_SOFT),
        Algorithm("MaskablePPO", "sb3_contrib", *_ON_POLICY),
    )
}
VALUE: Path = ("mlp_extractor.value_net", "value_net")
SPREAD: Path = ("actor.latent_pi", "actor.log_std")  # SAC's and TQC's, without state-dependent exploration


def layers(weights: Weights, path: Path) -> list[str]:
    """The linear layers along a path, in order."""
    linear = [name.removesuffix(".weight") for name in weights if name.endswith(".weight") and weights[name].ndim == 2]
    return [name for module in path for name in linear if re.fullmatch(rf"{module}(\.\d+)?", name)]


def critic_layers(names: Collection[str]) -> list[str]:
    """The first layer of each critic that hears the action too, and of its target network."""
    return [name.removesuffix(".weight") for name in names if re.fullmatch(r"critic(_target)?\.qf\d+\.0\.weight", name)]
