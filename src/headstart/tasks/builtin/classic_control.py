"""Compiled twins of Gymnasium's classic control environments: the same dynamics, at the kernel's speed."""

import math

from headstart.tasks.builtin import mountain_car
from headstart.tasks.compiled import CompiledTask, Random, State

PI = math.pi
MAX_LEAN = math.radians(12)

Pair = tuple[float, float]


def _wrap(angle: float) -> float:
    """The same direction within [-pi, pi], for an angle less than a turn outside that."""
    return angle - 2.0 * PI if angle > PI else angle + 2.0 * PI if angle < -PI else angle


def _scatter(state: State, random: Random, reach: float) -> None:
    state[0], state[1] = random.uniform(-reach, reach), random.uniform(-reach, reach)
    state[2], state[3] = random.uniform(-reach, reach), random.uniform(-reach, reach)


def _reset_cart_pole(state: State, random: Random) -> None:
    _scatter(state, random, 0.05)


def _step_cart_pole(state: State, action: int, random: Random) -> tuple[float, bool]:
    """Barto, Sutton and Anderson (1983): a cart of 1 kg, a pole of 0.1 kg and 1 m, Euler steps of 0.02 s."""
    x, speed, angle, spin = state[0], state[1], state[2], state[3]
    sin, cos = math.sin(angle), math.cos(angle)
    thrust = ((10.0 if action == 1 else -10.0) + 0.05 * spin * spin * sin) / 1.1
    turning = (9.8 * sin - cos * thrust) / (2.0 / 3.0 - 0.05 / 1.1 * cos * cos)
    state[0], state[1] = x + 0.02 * speed, speed + 0.02 * (thrust - 0.05 / 1.1 * turning * cos)
    state[2], state[3] = angle + 0.02 * spin, spin + 0.02 * turning
    return 1.0, abs(state[0]) > 2.4 or abs(state[2]) > MAX_LEAN


def _reset_car(state: State, random: Random) -> None:
    state[0] = random.uniform(-0.6, -0.4)


def _step_car(state: State, action: int, random: Random) -> tuple[float, bool]:
    state[0], state[1] = mountain_car.slide(state[0], state[1], mountain_car.push(action, 0, 2), 0.6)
    return -1.0, state[0] >= 0.5 and state[1] >= 0.0


def _reset_acrobot(state: State, random: Random) -> None:
    _scatter(state, random, 0.1)


def _swing(angle: Pair, spin: Pair, torque: float) -> Pair:
    """The joints' accelerations (Sutton and Barto's form), for links of unit mass, length and inertia."""
    sin, cos = math.sin(angle[1]), math.cos(angle[1])
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    outer = 4.9 * math.sin(angle[0] + angle[1])
    inner = 14.7 * math.sin(angle[0]) + outer - sin * spin[1] * (0.5 * spin[1] + spin[0])
    share = coupling / inertia
    elbow = (torque + share * inner - 0.5 * spin[0] * spin[0] * sin - outer) / (1.25 - share * coupling)
    return -(coupling * elbow + inner) / inertia, elbow


def _ahead(value: Pair, rate: Pair, time: float) -> Pair:
    return value[0] + time * rate[0], value[1] + time * rate[1]


def _step_acrobot(state: State, action: int, random: Random) -> tuple[float, bool]:
    """One Runge-Kutta step of 0.2 s."""
    torque = mountain_car.push(action, 0, 2)
    x, v = (state[0], state[1]), (state[2], state[3])
    a = _swing(x, v, torque)
    v2 = _ahead(v, a, 0.1)
    a2 = _swing(_ahead(x, v, 0.1), v2, torque)
    v3 = _ahead(v, a2, 0.1)
    a3 = _swing(_ahead(x, v2, 0.1), v3, torque)
    v4 = _ahead(v, a3, 0.2)
    a4 = _swing(_ahead(x, v3, 0.2), v4, torque)
    x = _ahead(_ahead(x, _ahead(v, v4, 1.0), 0.2 / 6.0), _ahead(v2, v3, 1.0), 0.2 / 3.0)
    v = _ahead(_ahead(v, _ahead(a, a4, 1.0), 0.2 / 6.0), _ahead(a2, a3, 1.0), 0.2 / 3.0)
    state[0], state[1] = _wrap(_wrap(x[0])), _wrap(_wrap(x[1]))
    state[2], state[3] = min(max(v[0], -4.0 * PI), 4.0 * PI), min(max(v[1], -9.0 * PI), 9.0 * PI)
    raised = -math.cos(x[0]) - math.cos(x[0] + x[1]) > 1.0
    return 0.0 if raised else -1.0, raised


def _observe_acrobot(state: State, inputs: State, random: Random) -> None:
    inputs[0], inputs[1] = math.cos(state[0]), math.sin(state[0])
    inputs[2], inputs[3] = math.cos(state[1]), math.sin(state[1])
    inputs[4], inputs[5] = state[2], state[3]


def _reset_pendulum(state: State, random: Random) -> None:
    state[0], state[1] = random.uniform(-PI, PI), random.uniform(-1.0, 1.0)


def _step_pendulum(state: State, action: State, random: Random) -> tuple[float, bool]:
    angle, spin, torque = state[0], state[1], min(max(action[0], -2.0), 2.0)
    state[1] = min(max(spin + 0.05 * (15.0 * math.sin(angle) + 3.0 * torque), -8.0), 8.0)
    state[0] = _wrap(angle + 0.05 * state[1])
    return -(angle * angle + 0.1 * spin * spin + 0.001 * torque * torque), False


def _observe_pendulum(state: State, inputs: State, random: Random) -> None:
    inputs[0], inputs[1], inputs[2] = math.cos(state[0]), math.sin(state[0]), state[1]


def _within(*limits: float) -> dict[str, Pair]:
    return {f"obs[{i}]": (-limit, limit) for i, limit in enumerate(limits)}


_THREE = ("action[0]", "action[1]", "action[2]")

# Keyed by the class that Gymnasium's id must still stand for.
CLASSIC_CONTROL = {
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": CompiledTask(
        "CartPole-v1",
        _within(4.8, math.inf, 2 * MAX_LEAN, math.inf),
        _THREE[:2],
        _reset_cart_pole,
        _step_cart_pole,
        500,
    ),
    "gymnasium.envs.classic_control.mountain_car:MountainCarEnv": CompiledTask(
        "MountainCar-v0", {"obs[0]": (-1.2, 0.6), "obs[1]": (-0.07, 0.07)}, _THREE, _reset_car, _step_car, 200
    ),
    "gymnasium.envs.classic_control.acrobot:AcrobotEnv": CompiledTask(
        "Acrobot-v1",
        _within(1, 1, 1, 1, 4 * PI, 9 * PI),
        _THREE,
        _reset_acrobot,
        _step_acrobot,
        max_steps=500,
        state_size=4,
        observe=_observe_acrobot,
    ),
    "gymnasium.envs.classic_control.pendulum:PendulumEnv": CompiledTask(
        "Pendulum-v1",
        _within(1, 1, 8),
        {"action": (-2.0, 2.0)},
        _reset_pendulum,
        _step_pendulum,
        max_steps=200,
        state_size=2,
        observe=_observe_pendulum,
    ),
}
