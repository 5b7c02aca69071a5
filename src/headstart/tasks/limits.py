"""Where to cut the episodes of an environment that states no time limit."""

import contextlib
import inspect
import math
import re
from argparse import Namespace
from collections.abc import Iterator, Sized
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.tasks.environment import Environment, RandomActor

LIMIT = "max_episode_steps"
OWN_LIMITS = LIMIT, "max_episode_length", "max_steps"  # attributes in which environments may keep theirs
ENDLESS = 1000  # the cap, if an episode can go on for ever
FAR = 10_000  # the least cap if it cannot
STEADY_STEPS, RANDOM_STEPS = 10_100, 3000  # for which an end is awaited: a week has 10,080 minutes
FURTHEST = 600_000  # it is awaited for as long as the environment hints, up to this: a year has 525,600
TRIES = 6  # at finding an action that can be repeated for ever

_NUMBERS = int, float, np.integer, np.floating
_TIME = re.compile(
    r"step|tick|frame|turn|round|period|time|sec|min|hour|day|week|year|len|dur|horizon|lim|end|last|max|total|^[nt]$",
    re.IGNORECASE,
)
_TICK = re.compile(r"(^|_)(dt|delta_?t|tau|time_?step|step_?size)($|_)", re.IGNORECASE)


class Cap(NamedTuple):
    """Where episodes are cut, a note if that may matter, and the steps that it took to find out."""

    steps: int
    notes: tuple[str, ...] = ()
    probe_steps: int = 0


def own_limits(env: Environment) -> list[int]:
    """Its attributes that look like a limit. They may count something else, such as hours."""
    found = (getattr(env.instance.unwrapped, name, None) for name in OWN_LIMITS)
    return [value for value in found if type(value) is int and value > 0]


def safe_cap(env: Environment) -> Cap:
    """A cap that cuts no episode that would end, as far as a few episodes can show.

    An environment that ends whichever action is repeated has a clock, or a store that runs out. If only random
    play ends it, a policy can go round in circles, but one that does not takes no more steps than there are states.
    """
    own, hints = own_limits(env), [number + 1 for number in _hints(env.instance.unwrapped) if number < FURTHEST]
    least, steady, steps = max([ENDLESS, *own]), RandomActor(env.interface, steady=True), 0
    lengths: dict[int, bytes] = {}  # with the first action that gave each
    for key in range(TRIES):
        ended = _ends(env, steady, key, max([STEADY_STEPS, *hints]))
        steps += env.clock
        if not ended:
            counter = _Counter(env)
            cap = max(least, 2 * len(counter.seen)) if _ends(env, counter, 0, RANDOM_STEPS) else least
            return Cap(cap, () if cap in own else (_note(env, cap),), steps + env.clock)
        action = steady.action.tobytes()
        timed = env.truncated or env.clock in own or lengths.setdefault(env.clock, action) != action
        if timed or steps > ENDLESS:
            break
    cap = least if env.clock in own else max(least, FAR, 10 * env.clock, 10 * max(lengths, default=0))
    return Cap(cap, () if env.truncated or own else (_note(env, cap),), steps)


def _hints(instance: object) -> Iterator[int]:
    """The steps at which it might end: its numbers that are named like times, and the lengths of its tables."""
    kind = type(instance)
    named = [*vars(instance).items(), *(pair for base in kind.__mro__ for pair in vars(base).items())]
    if inspect.isfunction(step := getattr(kind, "step", None)):
        named += [("steps", number) for number in step.__code__.co_consts if isinstance(number, int)]
        named += [(name, step.__globals__.get(name)) for name in step.__code__.co_names]
    holders = (value if isinstance(value, dict) else vars(value) for _, value in named if _is_configuration(value))
    named += [(str(name), value) for holder in list(holders) for name, value in holder.items()]
    numbers = [(name, value) for name, value in named if isinstance(value, _NUMBERS) and 1e-9 < value < 1e18]
    ticks = [1, *(number for name, number in numbers if _TICK.search(name))]
    yield from (math.ceil(number / tick) for name, number in numbers if _TIME.search(name) for tick in ticks)
    for _, value in named:
        if isinstance(value, Sized) and not isinstance(value, str):
            with contextlib.suppress(TypeError):  # an array with no dimensions
                yield len(value)


def _is_configuration(value: object) -> bool:
    return isinstance(value, dict | SimpleNamespace | Namespace) or (is_dataclass(value) and hasattr(value, "__dict__"))


def _note(env: Environment, cap: int) -> str:
    return f"Episodes are capped at {cap:,} steps, since {env.name} states no time limit ({LIMIT})."


def _ends(env: Environment, actor: RandomActor, key: int, steps: int) -> bool:
    try:
        env.play(actor, key, steps)
    except HeadstartError:  # it was not built to go on so long, or else the run will meet this fault and name it
        return False
    return env.terminated or env.truncated


class _Counter(RandomActor):
    """Counts the different observations."""

    def __init__(self, env: Environment) -> None:
        super().__init__(env.interface)
        self.seen: set[int] = set()

    def step(self, inputs: np.ndarray, allowed: np.ndarray, reward: float) -> bool:
        self.seen.add(hash(inputs.tobytes()))
        return super().step(inputs, allowed, reward)
