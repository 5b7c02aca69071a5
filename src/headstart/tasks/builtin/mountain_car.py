"""Mountain car in two and three dimensions, as in Chatzidimitriou, Partalas, Mitkas and Vlahavas (2011).

A weak car must rock back and forth to leave a valley. Each step gives -1, and the step that reaches the goal 0.
An episode starts anywhere, at any speed, and ends at the goal or after 2,500 steps.
"""

import math
from dataclasses import replace

from headstart.tasks.builtin import drawing
from headstart.tasks.compiled import CompiledTask, Random, State

LEFT, GOAL, RIGHT = -1.2, 0.5, 0.6
MAX_SPEED = 0.07


def slide(position: float, velocity: float, push: float, wall: float) -> tuple[float, float]:
    """One step along one axis, between `LEFT` and `wall`."""
    velocity = min(max(velocity + 0.001 * push - 0.0025 * math.cos(3.0 * position), -MAX_SPEED), MAX_SPEED)
    position = min(max(position + velocity, LEFT), wall)
    return position, 0.0 if position <= LEFT and velocity < 0.0 else velocity


def push(action: int, backward: int, forward: int) -> float:
    """What an action does to the axis that those two actions drive."""
    return -1.0 if action == backward else 1.0 if action == forward else 0.0


def _reset_2d(state: State, random: Random) -> None:
    state[0] = random.uniform(LEFT, GOAL)
    state[1] = random.uniform(-MAX_SPEED, MAX_SPEED)


def _step_2d(state: State, action: int, random: Random) -> tuple[float, bool]:
    state[0], state[1] = slide(state[0], state[1], push(action, 0, 2), GOAL)
    arrived = state[0] >= GOAL
    return 0.0 if arrived else -1.0, arrived


def _reset_3d(state: State, random: Random) -> None:
    state[0] = random.uniform(LEFT, RIGHT)
    state[1] = random.uniform(LEFT, RIGHT)
    state[2] = random.uniform(-MAX_SPEED, MAX_SPEED)
    state[3] = random.uniform(-MAX_SPEED, MAX_SPEED)


def _step_3d(state: State, action: int, random: Random) -> tuple[float, bool]:
    x, vx = slide(state[0], state[2], push(action, 1, 2), RIGHT)
    y, vy = slide(state[1], state[3], push(action, 3, 4), RIGHT)
    state[0], state[1] = x, y
    state[2] = 0.0 if x >= RIGHT and vx > 0.0 else vx
    state[3] = 0.0 if y >= RIGHT and vy > 0.0 else vy
    arrived = min(x, y) >= GOAL
    return 0.0 if arrived else -1.0, arrived


_SPEED = (-MAX_SPEED, MAX_SPEED)

MOUNTAIN_CAR_2D = CompiledTask(
    "MountainCar2D",
    inputs={"x": (LEFT, GOAL), "vx": _SPEED},
    actions=("left", "neutral", "right"),
    reset=_reset_2d,
    step=_step_2d,
    max_steps=2500,
    draw=lambda state: drawing.valleys(state[:1], LEFT, GOAL, RIGHT),
)
MOUNTAIN_CAR_3D = CompiledTask(
    "MountainCar3D",
    inputs={"x": (LEFT, RIGHT), "y": (LEFT, RIGHT), "vx": _SPEED, "vy": _SPEED},
    actions=("neutral", "west", "east", "south", "north"),
    reset=_reset_3d,
    step=_step_3d,
    max_steps=2500,
    draw=lambda state: drawing.valleys(state[:2], LEFT, GOAL, RIGHT),
)
MOUNTAIN_CAR_2D_NO_VEL = replace(MOUNTAIN_CAR_2D, name="MountainCar2DNoVel", inputs={"x": (LEFT, GOAL)})
MOUNTAIN_CAR_3D_NO_VEL = replace(
    MOUNTAIN_CAR_3D, name="MountainCar3DNoVel", inputs={"x": (LEFT, RIGHT), "y": (LEFT, RIGHT)}
)
