"""Fits a readout to a teacher's actions by ridge regression, on a random reservoir."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize, sparse

from headstart.reservoir.actions import action_ranges
from headstart.reservoir.network import Network, Scaler, at_radius
from headstart.tasks.interface import Interface

RIDGE = 1e-5
ITERATIONS = 60
WHITENED = 256  # features; more are only scaled, since whitening would cost more than the fit
DRAWS = ((1.0, 0.0), (2.0, 0.0), (1.0, 0.5), (0.3, 0.9))  # (input strength, spectral radius) of the reservoirs tried


@dataclass(frozen=True, eq=False)
class Lessons:
    """T steps of whole episodes, in order, with what the teacher would do at each."""

    inputs: np.ndarray  # (T, K), not scaled
    answers: np.ndarray  # (T, parts): raw actions
    allowed: np.ndarray  # (T, L)
    clock: np.ndarray  # (T,): the steps before this one in its episode


def fit(lessons: Lessons, interface: Interface, network: Network) -> tuple[Network, float]:
    """The network with the readout that best follows the lessons, and its loss.

    The loss is ridge regression's, but an error that cannot change the action counts as none: see `_Errors`.
    It is minimised in coordinates that whiten the features, where plain ridge regression would take one step.
    """
    features, errors = network.features(lessons.inputs, lessons.clock), _Errors(lessons, interface)
    count, size = features.shape
    if size <= WHITENED:
        whiten = linalg.inv(linalg.cholesky(features.T @ features / count + RIDGE * np.eye(size)))
    else:
        whiten = sparse.diags_array(np.mean(features**2 + RIDGE, axis=0) ** -0.5)
    white = (features @ whiten).T.astype(np.float32, order="C")

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coordinates = flat.reshape(-1, size)
        squares, slope = errors(coordinates.astype(np.float32) @ white)
        w_out = coordinates @ whiten.T
        gradient = slope @ white.T / count + RIDGE * w_out @ whiten
        return (squares / count + RIDGE * float(np.sum(w_out**2))) / 2, gradient.ravel()

    options = {"maxiter": ITERATIONS}
    found = optimize.minimize(loss, np.zeros(network.w_out.size), jac=True, method="L-BFGS-B", options=options)
    w_out = found.x.reshape(-1, size) @ whiten.T
    if (merits := w_out[: sum(interface.groups)]).any():  # any scale gives the same choices; learners expect about 1
        merits /= np.sqrt(np.mean(merits**2))
    return replace(network, weights=np.vstack([w_out, network.weights[network.outputs :]])), float(found.fun)


def reservoirs(outputs: int, scaler: Scaler, units: int, random: np.random.Generator) -> list[Network]:
    """Random reservoirs, from those without memory to those with a long one."""
    blank, networks = Network.blank(outputs, scaler).padded(units), []
    for strength, radius in DRAWS if units else DRAWS[:1]:
        w_in = random.normal(0, strength / np.sqrt(blank.inputs), blank.w_in.shape)
        w_in[:, 0] = random.normal(0, strength / 2, units)
        networks.append(Network.of(w_in, at_radius(random.normal(size=blank.w.shape), radius), blank.w_out, scaler))
    return networks


class _Errors:
    """Called with readouts of shape (L, T), gives their sum of squared errors and half its gradient.

    A discrete action's error is how far it is from trailing the teacher's choice by 1, if it is allowed. A continuous
    one's is its distance from the teacher's, unless both are at the same bound.
    """

    def __init__(self, lessons: Lessons, interface: Interface) -> None:
        self._groups = np.array(interface.groups, int)
        choices, values = np.split(lessons.answers.T, [len(self._groups)])
        self._starts, steps = np.cumsum(self._groups) - self._groups, len(lessons.clock)
        self._chosen = (choices.astype(int) + self._starts[:, None]) * steps + range(steps)
        self._rivals = lessons.allowed.T[: self._groups.sum()].astype(np.float32, order="C")
        self._rivals.put(self._chosen, 0)
        centre, half, low, high = action_ranges(interface).T[:, :, None]
        level = (values - centre) / half
        self._least = np.where(values > low, level, -np.inf).astype(np.float32, order="C")
        self._most = np.where(values < high, level, np.inf).astype(np.float32, order="C")

    def __call__(self, readouts: np.ndarray) -> tuple[float, np.ndarray]:
        merits, levels = np.split(readouts, [len(self._rivals)])
        leads = np.maximum(merits + 1 - merits.take(self._chosen).repeat(self._groups, 0), 0) * self._rivals
        errors = np.vstack([leads, levels - levels.clip(self._least, self._most)])
        squares = float(np.sum(errors * errors, dtype=float))
        if len(self._groups):
            errors.put(self._chosen, [-group.sum(0) for group in np.split(leads, self._starts[1:])])
        return squares, errors
