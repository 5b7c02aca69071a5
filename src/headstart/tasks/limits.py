"""Where to cut the episodes of an environment that states no time limit."""

import time
from typing import NamedTuple

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.tasks.environment import Environment, RandomActor

LIMIT = "max_episode_steps"
OWN_LIMITS = LIMIT, "max_episode_length", "max_steps"  # attributes in which environments may keep theirs
ENDLESS = 1000  # steps in an episode, if the environment can go on for ever
FAR = 10_000  # the least if it cannot, and how long an end is waited for: a year has 8,760 hours
FURTHEST, SECONDS = 110_000, 2.0  # a quick environment is waited for longer: a day has 86,400 seconds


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
    """A cap that cuts no episode that would end, as far as an episode or two can show.

    An environment that ends even when one action is repeated has a clock or a store that runs out. If only random
    play ends it, a policy can go round in circles, but needs no more steps than there are observations to avoid that.
    """
    own = own_limits(env)
    least = max([ENDLESS, *own])
    if _ends(env, _Impatient(env, least), max(FURTHEST, least)):
        cap = least if env.clock in own else max(least, FAR, 10 * env.clock)
        return Cap(cap, () if env.truncated or env.clock in own else (_note(env, cap),), env.clock)
    counter, steps = _Counter(env), env.clock
    cap = max(least, 2 * len(counter.seen)) if _ends(env, counter, FAR // 2) else least
    return Cap(cap, () if cap in own else (_note(env, cap),), steps + env.clock)


def _note(env: Environment, cap: int) -> str:
    return f"{env.name} states no time limit, so episodes are capped at {cap:,} steps ({LIMIT})."


def _ends(env: Environment, actor: RandomActor, steps: int) -> bool:
    try:
        env.play(actor, 0, steps)
    except HeadstartError:  # it was not built to go on so long, or else the run will meet this fault and name it
        return False
    return env.terminated or env.truncated


class _Impatient(RandomActor):
    """Repeats one action, and gives up on a slow environment."""

    def __init__(self, env: Environment, least: int) -> None:
        super().__init__(env.interface, steady=True)
        self._env, self._least, self._deadline = env, max(FAR, least), time.monotonic() + SECONDS

    def step(self, inputs: np.ndarray, allowed: np.ndarray, reward: float) -> bool:
        if self._env.clock > self._least and time.monotonic() > self._deadline:
            raise HeadstartError("no end in sight")
        return (self._env.clock > 0 and self._env.mask is None) or super().step(inputs, allowed, reward)


class _Counter(RandomActor):
    """Counts the different observations."""

    def __init__(self, env: Environment) -> None:
        super().__init__(env.interface)
        self.seen: set[int] = set()

    def step(self, inputs: np.ndarray, allowed: np.ndarray, reward: float) -> bool:
        self.seen.add(hash(inputs.tobytes()))
        return super().step(inputs, allowed, reward)
