"""Transfer learning for small reinforcement-learning policies.

Importing this registers the built-in tasks with Gymnasium. Everything else loads on first use, because Numba, SciPy
and Matplotlib take seconds to import.
"""

import importlib
from typing import TYPE_CHECKING, Any

from headstart.core.errors import HeadstartError
from headstart.core.run import Curve, Run
from headstart.tasks.builtin import catalogue as _catalogue
from headstart.tasks.compiled import CompiledTask

if TYPE_CHECKING:
    from headstart.grid.lasso import sparse_code
    from headstart.grid.maze import Maze
    from headstart.learners.actor_critic import ActorCritic
    from headstart.learners.cma import Cma
    from headstart.learners.near import Near
    from headstart.mappings.mapping import Mapping
    from headstart.registry import load
    from headstart.verbs import compare, evaluate, export, imitate, plan, read_study, reproduce, show, train, transfer

__version__ = "0.2.0"
__all__ = [
    "ActorCritic", "Cma", "CompiledTask", "Curve", "HeadstartError", "Mapping", "Maze", "Near", "Run", "compare",
    "evaluate", "export", "imitate", "load", "plan", "read_study", "reproduce", "show", "sparse_code", "train",
    "transfer",
]  # fmt: skip

_HOMES = {  # the rest are verbs
    "ActorCritic": "learners.actor_critic",
    "Cma": "learners.cma",
    "Mapping": "mappings.mapping",
    "Maze": "grid.maze",
    "Near": "learners.near",
    "load": "registry",
    "sparse_code": "grid.lasso",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'headstart' has no attribute {name!r}")
    return getattr(importlib.import_module(f"headstart.{_HOMES.get(name, 'verbs')}"), name)


def __dir__() -> list[str]:
    return __all__


_catalogue.register()
