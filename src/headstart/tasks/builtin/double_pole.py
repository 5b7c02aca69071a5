"""Two poles on one cart, as in Gomez, Schmidhuber and Miikkulainen (JMLR 9, 2008), section 5.3 and appendix A.

The action is a force in newtons, and each step earns 1. An episode starts with the long pole at 4 degrees. It ends
when the cart leaves the track or a pole passes 36 degrees, and counts as solved after 100,000 steps.
"""

import math
from dataclasses import replace

from headstart.tasks.builtin import drawing
from headstart.tasks.compiled import CompiledTask, Random, State

GRAVITY = -9.8
CART_MASS, LONG_MASS, SHORT_MASS = 1.0, 0.1, 0.01
LONG, SHORT = 0.5, 0.05  # half-lengths
TRACK_FRICTION, HINGE_FRICTION = 0.0005, 0.000002
MAX_FORCE, MIN_FORCE = 10.0, 10.0 / 256
TRACK, MAX_ANGLE, START_ANGLE = 2.4, math.radians(36), math.radians(4)
TICK = 0.01  # seconds; a step is two ticks

Triple = tuple[float, float, float]  # for the cart, the long pole and the short pole


def _pole(angle: float, spin: float, mass: float, length: float) -> tuple[float, float, float, float]:
    """A pole's effective force and mass on the cart, its cosine, and the pull of gravity and friction on it."""
    sin, cos = math.sin(angle), math.cos(angle)
    pull = HINGE_FRICTION / (mass * length) * spin + GRAVITY * sin
    return mass * (length * spin * spin * sin + 0.75 * cos * pull), mass * (1.0 - 0.75 * cos * cos), cos, pull


def accelerations(position: Triple, velocity: Triple, force: float) -> Triple:
    """The equations of motion."""
    force1, mass1, cos1, pull1 = _pole(position[1], velocity[1], LONG_MASS, LONG)
    force2, mass2, cos2, pull2 = _pole(position[2], velocity[2], SHORT_MASS, SHORT)
    friction = TRACK_FRICTION if velocity[0] > 0.0 else -TRACK_FRICTION if velocity[0] < 0.0 else 0.0
    cart = (force - friction + force1 + force2) / (CART_MASS + mass1 + mass2)
    return cart, -0.75 / LONG * (cart * cos1 + pull1), -0.75 / SHORT * (cart * cos2 + pull2)


def _ahead(value: Triple, rate: Triple, time: float) -> Triple:
    return value[0] + time * rate[0], value[1] + time * rate[1], value[2] + time * rate[2]


def _tick(x: Triple, v: Triple, force: float) -> tuple[Triple, Triple]:
    """One step of fourth-order Runge-Kutta."""
    a = accelerations(x, v, force)
    v2 = _ahead(v, a, 0.5 * TICK)
    a2 = accelerations(_ahead(x, v, 0.5 * TICK), v2, force)
    v3 = _ahead(v, a2, 0.5 * TICK)
    a3 = accelerations(_ahead(x, v2, 0.5 * TICK), v3, force)
    v4 = _ahead(v, a3, TICK)
    a4 = accelerations(_ahead(x, v3, TICK), v4, force)
    return _ahead(x, _blend(v, v2, v3, v4), TICK / 6.0), _ahead(v, _blend(a, a2, a3, a4), TICK / 6.0)


def _blend(k1: Triple, k2: Triple, k3: Triple, k4: Triple) -> Triple:
    return _ahead(_ahead(k1, k4, 1.0), _ahead(k2, k3, 1.0), 2.0)


def _reset(state: State, random: Random) -> None:
    state[1] = START_ANGLE


def _step(state: State, action: State, random: Random) -> tuple[float, bool]:
    force = max(action[0], MIN_FORCE) if action[0] >= 0.0 else min(action[0], -MIN_FORCE)
    x, v = _tick((state[0], state[1], state[2]), (state[3], state[4], state[5]), force)
    x, v = _tick(x, v, force)
    fallen = abs(x[0]) > TRACK or max(abs(x[1]), abs(x[2])) > MAX_ANGLE
    state[0] = min(max(x[0], -TRACK), TRACK)  # so that the last observation is inside its space too
    state[1] = min(max(x[1], -MAX_ANGLE), MAX_ANGLE)
    state[2] = min(max(x[2], -MAX_ANGLE), MAX_ANGLE)
    state[3], state[4], state[5] = v
    return 1.0, fallen


_POSITIONS = {"x": (-TRACK, TRACK), "angle1": (-MAX_ANGLE, MAX_ANGLE), "angle2": (-MAX_ANGLE, MAX_ANGLE)}

DOUBLE_POLE = CompiledTask(
    "DoublePole",
    inputs=_POSITIONS | {"vx": (-10.0, 10.0), "spin1": (-10.0, 10.0), "spin2": (-30.0, 30.0)},
    actions={"force": (-MAX_FORCE, MAX_FORCE)},
    reset=_reset,
    step=_step,
    max_steps=100_000,
    draw=lambda state: drawing.cart(state[0], TRACK, [(state[1], 2 * LONG), (state[2], 2 * SHORT)]),
)
DOUBLE_POLE_NO_VEL = replace(DOUBLE_POLE, name="DoublePoleNoVel", inputs=_POSITIONS)
