"""A one-step model of the source, tried on the target's steps. That is the idea of MASTER (Taylor et al., 2008).

Each input's next change, and the reward, is a sum of a few terms. A term is the product of two *factors*: 1, a column,
its last change, or another input's next change. Each has two such equations. The first may use no changes, and so shows
what states and actions cause. The second is the more exact, and sees through a hidden velocity.
"""

from typing import NamedTuple

import numpy as np

from headstart.mappings.search.priors import FAR, PRECISION, TAILS, Priors, padded
from headstart.mappings.search.sample import Sample

TERMS = 10  # the most in one equation
CURVED = 32  # the most columns for which products are tried
NUMBERS, LEAST_ROWS = 40_000, 300  # it uses at most so many steps times inputs, but at least so many steps
EVIDENCE = 0.1  # what one step counts for, as neighbouring steps err alike


class Fit(NamedTuple):
    """Source score = exp(estimate[0]) * target score + estimate[1], for each column."""

    estimate: np.ndarray  # (2, columns)
    doubt: np.ndarray  # its standard errors
    gain: float  # in nats a step: how much of the target's changes the model then foretells
    reward_gain: float  # and of its rewards
    merit: float  # both, less what the estimate costs under the priors


class Model:
    """Of one sample. A target's sample must have the same columns, in the same order."""

    def __init__(self, source: Sample) -> None:
        self._source = source
        columns, inputs = len(source.kinds), source.inputs
        # The column whose stretch applies to each factor, and whether its shift does. The reward counts as a column.
        self._column = np.concatenate([[columns + 1], *[np.arange(columns)] * 2, np.arange(inputs), [columns]])
        self._shifted = np.repeat([0, 1, 0, 0, 1], [1, columns, columns, inputs, 1])
        self._outputs = np.tile(1 + 2 * columns + np.arange(inputs + 1), 2)
        self._terms, self._weights = self._pursued(self._factors(source))
        self.own = self.fit(source, [], rounds=0)

    def fit(self, target: Sample, guesses: list[np.ndarray], rounds: int = 8) -> Fit:
        """Gauss-Newton on the errors, from the priors' guess or the best of those given."""
        factors, priors, columns = self._factors(target), Priors(self._source, target), len(target.kinds)

        def judged(estimate: np.ndarray) -> tuple[float, float, float]:
            gain, reward_gain = self._gains(factors, estimate)
            return gain, reward_gain, gain + reward_gain - priors.costs(estimate).sum() / (EVIDENCE * factors.shape[1])

        near = [np.where((np.abs(guess) < 1).all(0), guess, priors.guess()) for guess in map(padded, guesses)]
        estimate = max([priors.guess(), *near], key=lambda guess: judged(guess)[2]) if guesses else priors.guess()
        free = np.tile(np.append(~target.discrete, [True, False]), 2)
        curvature, step, doubt = np.eye(free.sum()), np.zeros(len(free)), np.zeros(len(free))
        for _ in range(rounds):
            (hessian, gradient), (own, pull) = self._normal_equations(factors, estimate), priors.equations(estimate)
            curvature = (hessian + own)[np.ix_(free, free)]
            step[free] = np.linalg.solve(curvature, -(gradient + pull)[free])
            estimate = (estimate + step.reshape(2, -1) / max(1, 2 * np.abs(step).max())).clip(-FAR, FAR)
            if np.abs(step).max() < PRECISION:
                break
        doubt[free] = np.sqrt(np.abs(np.diag(np.linalg.inv(curvature))))
        return Fit(estimate[:, :columns], doubt.reshape(2, -1)[:, :columns], *judged(estimate))

    def gain(self, target: Sample, estimate: np.ndarray) -> float:
        """How much of the target's changes the model foretells under that estimate."""
        return self._gains(self._factors(target), padded(estimate))[0]

    def _factors(self, sample: Sample) -> np.ndarray:
        """(factors, steps). A discrete action means the same in both tasks, so it gets the source's scaling."""
        source, times = self._source, _times(sample)
        scores = np.where(sample.discrete, (sample.values - source.mean) / source.spread, sample.scores)
        now, rewards = scores[times], (sample.rewards - sample.rewards.mean()) / (sample.rewards.std() or 1)
        after = scores[times + 1, : sample.inputs] - now[:, : sample.inputs]
        parts = [np.ones(len(times)), now, now - scores[times - 1], after, rewards[times]]
        return np.column_stack(parts).T.astype(np.float32, order="C")

    def _pursued(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each equation's terms, (2, outputs, terms), and their weights, by forward selection with robust errors."""
        columns, outputs = len(self._source.kinds), len(self._outputs)
        first, second = np.triu_indices(columns if columns <= CURVED else 0)
        plain = np.arange(len(factors) - 1)
        pairs = np.array([np.append(plain, first + 1), np.append(0 * plain, second + 1)])
        features, wanted = factors[pairs[0]] * factors[pairs[1]], factors[self._outputs]
        squares, trust = features**2, np.ones_like(wanted)
        chosen, used = np.zeros((outputs, 1), int), np.ones((outputs, 1))
        barred = pairs[0] == self._outputs[:, None]
        barred[: outputs // 2] |= pairs[0] > columns
        while True:
            terms = features[chosen] * used[..., None].astype(np.float32)
            for _ in range(2):
                weighted = terms * trust[:, None]
                gram = (weighted @ terms.mT).astype(float)
                inverse = np.linalg.inv(gram + (1e-5 * gram + 1e-12) * np.eye(gram.shape[1]))
                weights = (inverse @ (weighted @ wanted[..., None]))[..., 0].astype(np.float32)
                errors = wanted - (weights[:, None] @ terms)[:, 0]
                size = _size(errors, wanted)
                trust = 1 / (1 + (errors / size) ** 2 / TAILS)
            if chosen.shape[1] == TERMS:
                return pairs[:, chosen], weights
            overlap = ((terms * trust[:, None]).reshape(-1, terms.shape[2]) @ features.T).reshape(*chosen.shape, -1)
            lengths = trust @ squares.T
            novel = lengths - (overlap * (inverse @ overlap)).sum(1)
            worth = ((trust * errors) @ features.T / size) ** 2 / np.maximum(novel, 1e-3 * lengths + 1e-12)
            worth[barred] = 0
            chosen = np.column_stack([chosen, worth.argmax(1)])
            used = np.column_stack([used, worth.max(1) > 2 / EVIDENCE])

    def _predicted(self, factors: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, ...]:
        """The errors in the target's scores, what was foretold, and the factors in the source's scores."""
        stretch, shift = np.exp(estimate[0, self._column]), estimate[1, self._column] * self._shifted
        stretch, shift = stretch.astype(np.float32)[:, None], shift.astype(np.float32)[:, None]
        mapped = factors * stretch + shift
        sums = (self._weights[:, None] @ (mapped[self._terms[0]] * mapped[self._terms[1]]))[:, 0]
        foretold = (sums - shift[self._outputs]) / stretch[self._outputs]
        return foretold - factors[self._outputs], foretold, mapped, stretch

    def _gains(self, factors: np.ndarray, estimate: np.ndarray) -> tuple[float, float]:
        wanted = factors[self._outputs]
        plain = _size(wanted - np.median(wanted, axis=1, keepdims=True), wanted)
        gains = np.log(plain / _size(self._predicted(factors, estimate)[0], wanted)).clip(0).reshape(2, -1).mean(0)
        return float(gains[:-1].sum()), float(gains[-1])

    def _normal_equations(self, factors: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each equation touches few columns, so its derivatives are taken by factor and then added up by column."""
        errors, foretold, mapped, stretch = self._predicted(factors, estimate)
        ends, own = np.hstack(list(self._terms)), self._outputs[:, None]
        slopes = mapped[np.roll(ends, TERMS, axis=1)] * (np.tile(self._weights, 2) / stretch[self._outputs])[..., None]
        by_stretch = np.hstack([slopes * (factors * stretch)[ends], -foretold[:, None]])
        by_shift = np.hstack([slopes, -np.ones_like(errors)[:, None] / stretch[own]])
        touched = np.hstack([ends, own])
        by_shift *= self._shifted[touched, None].astype(np.float32)
        jacobian = np.hstack([by_stretch, by_shift])
        places = np.hstack([self._column[touched], self._column[touched] + estimate.shape[1]])
        size = _size(errors, factors[self._outputs])
        weighted = jacobian * (EVIDENCE / (size**2 + errors**2 / TAILS))[:, None]
        hessian, gradient = np.zeros((estimate.size, estimate.size)), np.zeros(estimate.size)
        np.add.at(hessian, (places[:, :, None], places[:, None, :]), (weighted @ jacobian.mT).astype(float))
        np.add.at(gradient, places, (weighted @ errors[..., None])[..., 0].astype(float))
        return hessian, gradient


def _times(sample: Sample) -> np.ndarray:
    """The steps that the model is fitted to or tried on."""
    times = sample.times(1, 1)
    known = times[sample.values[times][:, sample.discrete].any(1)]  # the others took an action that the source lacks
    times = known if len(known) else times
    return times[:: len(times) // max(NUMBERS // sample.inputs, LEAST_ROWS) + 1]


def _size(errors: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(outputs, 1): the scale of Student's t for each row of errors."""
    squares, floor = errors**2, PRECISION**2 * (wanted**2).mean(1, keepdims=True) + 1e-12
    variance = np.abs(errors).mean(1, keepdims=True) ** 2 + floor
    for _ in range(3):
        variance = ((TAILS + 1) * squares / (TAILS + squares / variance)).mean(1, keepdims=True) + floor
    return np.sqrt(variance)
