"""A task, however the user named it."""

import contextlib
import gc
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from headstart.core.errors import HeadstartError
from headstart.tasks import user_code
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.diagnostics import diagnosing
from headstart.tasks.interface import Interface


@dataclass(frozen=True, eq=False)
class Task:
    """A checked environment. Pickled, it carries the user's code with it."""

    name: str
    interface: Interface
    max_steps: int  # where episodes are cut; it lies far beyond the end of one that ends itself
    masked: bool  # did its first reset give a mask? One may also appear later
    factory: Callable[[], gymnasium.Env] = field(repr=False)
    code: str  # a fingerprint of the code and keywords
    compiled: CompiledTask | None = None
    notes: tuple[str, ...] = ()
    title: str = ""  # its name with what was changed, as in "LunarLander-v3 (gravity=-5)"
    stated_steps: int = 0  # `max_steps`, as far as it can be told without playing
    probe_steps: int = 0  # those that were played to tell
    spaces: tuple[gymnasium.Space, ...] = field(default=(), repr=False)  # of observations and actions, after a reset
    stand_in: bool = False  # is `compiled` only a copy of the environment that `factory` makes?
    borrowed: bool = False  # is it the user's own instance, which is neither copied nor closed?
    connected: bool = False  # does it talk to a simulator outside this process?

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)

    def make(self) -> gymnasium.Env:
        """An instance as the user's code gives it. To play one, use `rollout.environment.opened`."""
        if self.connected:
            gc.collect()  # an earlier instance may still hold the only connection
        with diagnosing(f"making {self.name}"):
            return self.factory()

    def identity(self) -> dict[str, Any]:
        """JSON values that change when the task's code or keywords do."""
        return {"name": self.name, "code": self.code, "max_steps": self.stated_steps or self.max_steps}

    def __reduce__(self) -> tuple[Any, ...]:
        if self.borrowed:  # pickling rebuilds a MuJoCo or Box2D environment from its keywords, without its edits
            raise HeadstartError(f"{self.title} is an instance, which stays in its process; give a function to make it")
        with diagnosing(f"sending {self.name} to a worker"):
            return _restore, (user_code.dumps(vars(self)),)


def close(env: gymnasium.Env) -> None:
    """Close it if it can be. Few trainers call `close`, so it is often broken, and that must not cost a run."""
    with contextlib.suppress(Exception):
        env.close()


def _restore(parts: bytes) -> Task:
    return Task(**pickle.loads(parts))
