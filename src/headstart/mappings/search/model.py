"""Tries a one-step model of the source on the target's steps, which is the idea of MASTER."""

import numpy as np

from headstart.mappings.search.sample import Sample

MODELLED, CURVED = 12, 6  # the most inputs for which the model is fitted, and for which it is quadratic
ROWS, EVIDENCE = 300, 50  # it is tried on that many steps, which count as that many independent ones
DOUBT = 0.3  # in a mean (in spreads) and in the log of a spread, from a few episodes of random play


def fitted(source: Sample, target: Sample, guesses: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, float]:
    """The log stretch and shift under which the source's one-step model best predicts the target's steps.

    Returns them as (2, columns), their standard errors, and the misfit left. At 0, means and spreads agree.
    """
    from scipy.optimize import least_squares

    estimate = np.zeros_like(guesses[0])
    doubt = estimate + DOUBT / 2
    inputs, ours, theirs = source.inputs, source.times(1, 1), target.times(1, 1)
    free = source.is_input | (not source.discrete)
    if source.discrete:  # an action's column must mean the same in both tasks
        theirs = theirs[target.values[theirs, inputs:].any(1)]
    if inputs > MODELLED or min(len(ours), len(theirs)) < ROWS // 3:
        return estimate, doubt, 0.0
    theirs = theirs[:: -(-len(theirs) // ROWS)]
    model, error = _model(source, ours)
    scores = np.where(free, target.scores, (target.values - source.mean) / source.spread)
    now, before, seen = scores[theirs], scores[theirs - 1], _changes(target, theirs + 1)
    our_starts, their_starts = (sample.scores[sample.clock == 0, :inputs] for sample in (source, target))
    start_error = np.hypot(our_starts.std(0) / np.sqrt(len(their_starts) / 2), 0.03)

    def misfits(free_values: np.ndarray) -> np.ndarray:
        values = np.zeros((2, len(free)))
        values[:, free] = free_values.reshape(2, -1)
        stretch, shift = np.exp(values[0]), values[1]
        predicted = _features(now * stretch + shift, before * stretch + shift, inputs) @ model
        steps = _softened((predicted / stretch[:inputs] - seen) / error) * np.sqrt(EVIDENCE / len(theirs))
        starts = (their_starts.mean(0) * stretch[:inputs] + shift[:inputs] - our_starts.mean(0)) / start_error
        return np.concatenate([steps.ravel(), _softened(starts), _softened(free_values / DOUBT)])

    tries = [guess[:, free].ravel().clip(-4, 4) for guess in (estimate, *guesses)]
    start = min(tries, key=lambda values: (misfits(values) ** 2).sum())
    fit = least_squares(misfits, start, bounds=(-5, 5), ftol=1e-3, max_nfev=10)
    estimate[:, free] = fit.x.reshape(2, -1)
    doubt[:, free] = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac + np.eye(len(fit.x))))).reshape(2, -1)
    return estimate, doubt, fit.cost


def _model(source: Sample, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights from features to each input's next change, and the error to expect of each."""
    features = _features(source.scores[times], source.scores[times - 1], source.inputs)
    changes, weights = _changes(source, times + 1), np.ones((len(times), 1))
    for _ in range(3):  # reweighted, so that rare jumps do not bend the model
        gram = features.T @ (weights * features) + 1e-4 * len(times) * np.eye(features.shape[1])
        model = np.linalg.solve(gram, features.T @ (weights * changes))
        errors = np.abs(features @ model - changes)
        error = errors.mean(0) + 0.02 * np.abs(changes).mean(0) + 1e-6
        weights = 1 / (1 + (errors / error).mean(1, keepdims=True) ** 2)
    return model, error


def _features(now: np.ndarray, before: np.ndarray, inputs: int) -> np.ndarray:
    first, second = np.triu_indices(inputs if inputs <= CURVED else 0)
    return np.column_stack([np.ones(len(now)), now, now - before, now[:, first] * now[:, second]])


def _softened(misfits: np.ndarray) -> np.ndarray:
    """Squared, these are Cauchy's loss: what is far off stops pulling."""
    return np.sign(misfits) * np.sqrt(4 * np.log1p(misfits**2 / 4))


def _changes(sample: Sample, times: np.ndarray) -> np.ndarray:
    return (sample.scores[times] - sample.scores[times - 1])[:, : sample.inputs]
