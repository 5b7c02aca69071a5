"""Links between discrete and continuous actions: each discrete one is the continuous setting that does the same."""

import numpy as np

from headstart.mappings.mapping import Link
from headstart.mappings.search.sample import CONTINUOUS, Sample

DISTINCT = 0.5  # the least difference between two settings, in the spreads of the continuous action


def crossed_links(source: Sample, target: Sample) -> list[Link]:
    """Both samples have the same inputs in the same units, and then the actions that found no partner."""
    links = [Link(new, old, level) for old, new, level in _settings(source, target)]
    return links + [Link(new, old, level) for new, old, level in _settings(target, source)]


def _settings(choosing: Sample, steering: Sample) -> list[tuple[str, str, float]]:
    """(discrete action, continuous action, level) wherever the level is not 0.

    A linear model says what the continuous actions do. Solved for them, it says what each discrete step amounts to.
    """
    choices, knobs = np.flatnonzero(choosing.discrete & choosing.varies), np.flatnonzero(steering.kinds == CONTINUOUS)
    if not (len(choices) and len(knobs)):
        return []
    times, state, changes = _steps(steering, steering)
    weights, size = _regressed(np.hstack([steering.scores[times][:, knobs], state]), changes)
    effects = weights[: len(knobs)] / size
    times, state, changes = _steps(choosing, steering)
    left = (changes - state @ weights[len(knobs) :]) / size
    implied = np.linalg.solve(effects @ effects.T + np.eye(len(knobs)) / len(times), effects @ left.T).T
    taken = choosing.values[times][:, choices] > 0
    typical = np.array([np.median(implied[rows], axis=0) if rows.any() else np.zeros(len(knobs)) for rows in taken.T])

    found, parts = [], choosing.parts[choices]
    for knob, scores in zip(knobs, typical.T, strict=True):
        reach, part = max((np.ptp(scores[parts == part]), part) for part in set(parts))  # one group sets each knob
        levels = steering.mean[knob] + scores * steering.spread[knob]
        levels = np.fmin(np.fmax(levels, steering.low[knob]), steering.high[knob])
        kept = (parts == part) & (np.abs(levels) > DISTINCT / 2 * steering.spread[knob]) & (reach > DISTINCT)
        names = (choosing.names[choice] for choice in choices[kept])
        found += [(name, steering.names[knob], float(level)) for name, level in zip(names, levels[kept], strict=True)]
    return found


def _steps(sample: Sample, scaling: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The times, what is known before each action, and the inputs' changes after it."""
    times, inputs = sample.times(1, 1), sample.inputs
    scores = (sample.values[:, :inputs] - scaling.mean[:inputs]) / scaling.spread[:inputs]
    state = np.column_stack([np.ones(len(times)), scores[times], scores[times] - scores[times - 1]])
    return times, state, scores[times + 1] - scores[times]


def _regressed(features: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each output's usual error. It is reweighted, so that rare jumps do not bend it."""
    trust = np.ones((len(wanted), 1))
    for _ in range(4):
        gram = features.T @ (trust * features) + 1e-4 * len(wanted) * np.eye(features.shape[1])
        weights = np.linalg.solve(gram, features.T @ (trust * wanted))
        errors = np.abs(features @ weights - wanted)
        size = errors.mean(0) + 0.02 * np.abs(wanted).mean(0) + 1e-9
        trust = 1 / (1 + (errors / size).mean(1, keepdims=True) ** 2)
    return weights, size
