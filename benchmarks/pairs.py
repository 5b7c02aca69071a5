"""The pairs of tasks on which transfer is measured, and the changes that make one task from another.

A variant's inputs and actions get names that share nothing with the original's, so names give no mapping away.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.tasks.builtin.catalogue import BUILT_IN
from headstart.tasks.builtin.classic_control import CLASSIC_CONTROL
from headstart.tasks.compiled import CompiledTask

TASKS = BUILT_IN | {twin.name: twin for twin in CLASSIC_CONTROL.values()}
CART_POLE, ACROBOT, MOUNTAIN_CAR = TASKS["CartPole-v1"], TASKS["Acrobot-v1"], TASKS["MountainCar-v0"]
UNBOUNDED = (-math.inf, math.inf)


def positions_only() -> CompiledTask:
    """CartPole without its velocities."""

    def observe(state, inputs, random):
        inputs[0], inputs[1] = state[0], state[2]

    bounds = list(CART_POLE.inputs.values())[::2]
    return renamed(
        replace(CART_POLE, name="CartPoleNoVel", inputs=dict(zip("ab", bounds, strict=True)), observe=observe)
    )


def renamed(task: CompiledTask) -> CompiledTask:
    """The same task under meaningless names."""
    inputs = {f"sensor{i}": bounds for i, bounds in enumerate(task.inputs.values())}
    names = [f"control{i}" for i in range(len(task.actions))]
    actions = dict(zip(names, task.actions.values(), strict=True)) if task.continuous else names
    return replace(task, inputs=inputs, actions=actions)


def shuffled(task: CompiledTask, seed: int, extra: int = 3) -> CompiledTask:
    """With `extra` sensors of pure noise, and the sensors and discrete actions in another order.

    Each sensor is multiplied by 0.1 to 10, of either sign, and shifted by about its spread. Its range changes with it.
    """
    random, own, sense = np.random.default_rng(seed), len(task.inputs), _observer(task)
    count = own + extra
    scales = random.choice([-1, 1], count) * 10 ** random.uniform(-1, 1, count)
    offsets = scales * np.append(spreads(task), np.ones(extra)) * random.normal(size=count)
    ranges = [*task.inputs.values(), *[UNBOUNDED] * extra]
    bounds = [tuple(sorted(s * np.array(r) + o)) for s, r, o in zip(scales, ranges, offsets, strict=True)]
    swaps = tuple(int(random.integers(i, count)) for i in range(count))
    for i, j in enumerate(swaps):
        bounds[i], bounds[j] = bounds[j], bounds[i]
    scale, offset = tuple(scales.tolist()), tuple(offsets.tolist())

    def observe(state, inputs, random):
        sense(state, inputs, random)
        for i in range(own, count):
            inputs[i] = random.normal(0.0, 1.0)
        for i in range(count):
            inputs[i] = scale[i] * inputs[i] + offset[i]
        for i in range(count):
            inputs[i], inputs[swaps[i]] = inputs[swaps[i]], inputs[i]

    inputs = {str(i): pair for i, pair in enumerate(bounds)}
    task = renamed(replace(task, name=f"{task.name}-shuffled{seed}", inputs=inputs, observe=observe, scale=None))
    return task if task.continuous else _reordered(task, tuple(random.permutation(len(task.actions)).tolist()))


def negated(task: CompiledTask) -> CompiledTask:
    """With the reward's sign flipped. What is learned here misleads in the original."""
    original = task.step

    def step(state, action, random):
        reward, terminated = original(state, action, random)
        return -reward, terminated

    return replace(task, name=f"{task.name}-negated", step=step)


def noisy(task: CompiledTask, share: float) -> CompiledTask:
    """With Gaussian noise on each input, whose deviation is that share of the input's spread."""
    if not share:
        return task
    sense, deviations, count = _observer(task), tuple((share * spreads(task)).tolist()), len(task.inputs)

    def observe(state, inputs, random):
        sense(state, inputs, random)
        for i in range(count):
            inputs[i] = inputs[i] + random.normal(0.0, deviations[i])

    return replace(task, name=f"{task.name}-noise{share:.0%}", observe=observe)


def spreads(task: CompiledTask, steps: int = 5000) -> np.ndarray:
    """Each input's standard deviation in random play, with episodes cut at 200 steps."""
    env, seen = replace(task, max_steps=min(task.max_steps, 200)).env(), []
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    for _ in range(steps):
        seen.append(observation)
        action = env.action_space.sample(info["action_mask"]) if info else env.action_space.sample()
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            observation, info = env.reset()
    return np.std(seen, axis=0, dtype=float)


def _observer(task: CompiledTask):
    count = len(task.inputs)

    def observe(state, inputs, random):
        for i in range(count):
            inputs[i] = state[i]

    return task.observe or observe


def _reordered(task: CompiledTask, order: tuple[int, ...]) -> CompiledTask:
    """Action i does what `order[i]` did."""
    original, permitted, count = task.step, task.allowed, len(order)

    def meaning(action):
        meant = 0
        for i in range(count):
            meant = order[i] if action == i else meant
        return meant

    def step(state, action, random):
        return original(state, meaning(action), random)

    def allowed(state, action):
        return permitted(state, meaning(action))

    return replace(task, step=step, allowed=permitted and allowed)


class Pair(NamedTuple):
    """`level` is the score to reach in the target. A source that is not `trained` is used as it starts out."""

    source: CompiledTask
    target: CompiledTask
    level: float
    trained: bool = True

    @property
    def name(self) -> str:
        return f"{'' if self.trained else 'untrained '}{self.source.name} -> {self.target.name}"


def related(seed: int = 0) -> list[Pair]:
    """Pairs in which transfer should help. The seed decides the shuffles."""
    return [
        Pair(TASKS["MountainCar2D"], TASKS["MountainCar3D"], -96.5),
        Pair(TASKS["MountainCar2DNoVel"], TASKS["MountainCar3DNoVel"], -262),
        Pair(TASKS["JobScheduling2"], TASKS["JobScheduling4"], -5243),
        Pair(positions_only(), CART_POLE, 475),
        Pair(CART_POLE, positions_only(), 475),
        Pair(CART_POLE, shuffled(CART_POLE, seed), 475),
        Pair(ACROBOT, shuffled(ACROBOT, seed), -100),
    ]


def unrelated() -> list[Pair]:
    """Pairs in which it cannot help, and should cost little."""
    return [
        Pair(MOUNTAIN_CAR, renamed(ACROBOT), -100),
        Pair(CART_POLE, CART_POLE, 475, trained=False),
        Pair(ACROBOT, ACROBOT, -100, trained=False),
        Pair(negated(CART_POLE), CART_POLE, 475),
        Pair(negated(ACROBOT), ACROBOT, -100),
    ]
