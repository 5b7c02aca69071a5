"""A task, however the user named it."""

import contextlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from headstart.tasks import user_code
from headstart.tasks.compiled import CompiledTask
from headstart.tasks.diagnostics import blaming
from headstart.tasks.interface import Interface


@dataclass(frozen=True, eq=False)
class Task:
    """A checked environment. Pickled, it carries the user's code with it."""

    name: str
    interface: Interface
    max_steps: int  # every environment from `make` truncates there
    masked: bool  # does it give info["action_mask"]?
    factory: Callable[[], gymnasium.Env] = field(repr=False)
    code: str  # a fingerprint of the code and keywords
    compiled: CompiledTask | None = None
    notes: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()  # what sets it apart from others of its name, such as "gravity=-5" or "edited"
    stand_in: bool = False  # is `compiled` only a copy of the environment that `factory` makes?
    borrowed: bool = False  # is it the user's own instance, which is neither copied nor closed?

    @property
    def title(self) -> str:
        """Its name and its changes, as in `LunarLander-v3 (gravity=-5)`."""
        return f"{self.name} ({', '.join(self.changes)})" if self.changes else self.name

    def make(self) -> gymnasium.Env:
        """A fresh environment. For a compiled twin, this is the real one."""
        with blaming(f"making {self.name}"):
            return self.factory()

    def identity(self) -> dict[str, Any]:
        """JSON values that change when the task's code or keywords do."""
        return {"name": self.name, "code": self.code, "max_steps": self.max_steps}

    def __reduce__(self) -> tuple[Any, ...]:
        with blaming(f"sending {self.name} to a worker"):
            return _restore, (user_code.dumps(vars(self)),)


def close(env: gymnasium.Env) -> None:
    """Close it if it can be. Few trainers call `close`, so it is often broken, and that must not cost a run."""
    with contextlib.suppress(Exception):
        env.close()


@contextlib.contextmanager
def closing(env: gymnasium.Env) -> Iterator[gymnasium.Env]:
    """The environment, until the block ends."""
    try:
        yield env
    finally:
        close(env)


def _restore(parts: bytes) -> Task:
    return Task(**pickle.loads(parts))
