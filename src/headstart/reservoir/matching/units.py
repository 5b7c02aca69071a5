"""The scale and offset between paired columns, and the rebuilding of source inputs that have no partner."""

from collections.abc import Iterator

import numpy as np

from headstart.reservoir.matching.sample import Sample

MODELLED, CURVED = 12, 6  # the most inputs for which a one-step model is fitted, and for which it is quadratic
ROWS, EVIDENCE = 300, 50  # the model is tried on that many steps, which count as that many independent ones
CLOSE, PLAUSIBLE = 0.15, 0.65  # gaps to an estimate, in the same measure as DOUBT
DOUBT = 0.3  # in a mean (in spreads) and in the log of a spread, from a few episodes of random play


def conversions(source: Sample, target: Sample) -> tuple[np.ndarray, np.ndarray, float]:
    """Scales above 0 and offsets, such that source = scale * target + offset in two samples with paired columns.

    Estimates give way to the tasks' own word where they allow it: the same units, or the same declared ranges.
    """
    by_range = (source.high - source.low) / (target.high - target.low)
    bounded = np.isfinite(by_range)
    same = np.stack([np.ones_like(by_range), np.zeros_like(by_range)])
    ranged = np.stack([by_range, source.low - by_range * target.low])

    def standard(conversion: np.ndarray) -> np.ndarray:
        """As the log stretch and the shift between the samples' scores."""
        scale, offset = conversion
        shift = (scale * target.mean + offset - source.mean) / source.spread
        return np.stack([np.log(scale * target.spread / source.spread), shift])

    estimate, doubt, misfit = np.zeros_like(same), np.full_like(same, DOUBT / 2), 0.0
    if source.inputs <= MODELLED:
        estimate, doubt, misfit = _refined(
            source, target, [estimate, *(np.nan_to_num(standard(c)) for c in (same, ranged))]
        )

    def gap(conversion: np.ndarray) -> np.ndarray:
        return np.abs(standard(conversion) - estimate).max(0)

    def plausible(conversion: np.ndarray) -> np.ndarray:
        """By the model, or by means and spreads: the model errs where the target goes beyond the source's states."""
        return (gap(conversion) < PLAUSIBLE) | (np.abs(standard(conversion)) < [[PLAUSIBLE], [2]]).all(0) & bounded

    scale = np.exp(estimate[0]) * source.spread / target.spread
    found = np.stack([scale, source.mean + estimate[1] * source.spread - scale * target.mean])
    found[1, np.abs(found[1]) < (0.1 + 3 * doubt[1]) * source.spread] = 0
    found = np.where(plausible(ranged), ranged, np.where(gap(same) < CLOSE, same, found))
    ends = np.stack([source.low, source.high])
    an_end_kept = (np.abs(ends - [target.low, target.high]) < 1e-5 * np.abs(ends)).any(0)  # other than 0
    unchanged = plausible(same) & (an_end_kept | ~plausible(ranged) | (gap(same) < CLOSE))
    if unchanged[source.is_input].all():
        found[:, source.is_input] = same[:, source.is_input]
    return found[0], found[1], misfit


def _refined(source: Sample, target: Sample, guesses: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """The log stretch and shift under which the source's one-step model best predicts the target's steps."""
    from scipy.optimize import least_squares

    inputs, ours, theirs = source.inputs, source.times(1, 1), target.times(1, 1)
    free = source.is_input | (not source.discrete)
    if source.discrete:  # an action's column must mean the same in both tasks
        theirs = theirs[target.values[theirs, inputs:].any(1)]
    if min(len(ours), len(theirs)) < ROWS // 3:
        return guesses[0], np.full_like(guesses[0], DOUBT / 2), 0.0
    theirs = theirs[:: -(-len(theirs) // ROWS)]
    first, second = np.triu_indices(inputs if inputs <= CURVED else 0)

    def features(now: np.ndarray, before: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(now)), now, now - before, now[:, first] * now[:, second]])

    known, changes = features(source.scores[ours], source.scores[ours - 1]), _changes(source, ours + 1)
    weights = np.ones((len(ours), 1))
    for _ in range(3):  # reweighted, so that rare jumps do not bend the model
        gram = known.T @ (weights * known) + 1e-4 * len(ours) * np.eye(known.shape[1])
        model = np.linalg.solve(gram, known.T @ (weights * changes))
        errors = np.abs(known @ model - changes)
        error = errors.mean(0) + 0.02 * np.abs(changes).mean(0) + 1e-6
        weights = 1 / (1 + (errors / error).mean(1, keepdims=True) ** 2)

    scores = np.where(free, target.scores, (target.values - source.mean) / source.spread)
    now, before, seen = scores[theirs], scores[theirs - 1], _changes(target, theirs + 1)
    our_starts, their_starts = (sample.scores[sample.clock == 0, :inputs] for sample in (source, target))
    start_error = np.hypot(our_starts.std(0) / np.sqrt(len(their_starts) / 2), 0.03)

    def misfits(free_values: np.ndarray) -> np.ndarray:
        values = np.zeros((2, len(free)))
        values[:, free] = free_values.reshape(2, -1)
        stretch, shift = np.exp(values[0]), values[1]
        predicted = features(now * stretch + shift, before * stretch + shift) @ model
        steps = _softened((predicted / stretch[:inputs] - seen) / error) * np.sqrt(EVIDENCE / len(theirs))
        starts = (their_starts.mean(0) * stretch[:inputs] + shift[:inputs] - our_starts.mean(0)) / start_error
        return np.concatenate([steps.ravel(), _softened(starts), _softened(free_values / DOUBT)])

    start = min((guess[:, free].ravel().clip(-4, 4) for guess in guesses), key=lambda x: (misfits(x) ** 2).sum())
    refined = np.zeros_like(guesses[0])
    fit = least_squares(misfits, start, bounds=(-5, 5), ftol=1e-3, max_nfev=10)
    refined[:, free] = fit.x.reshape(2, -1)
    doubt = np.zeros_like(refined)
    doubt[:, free] = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac + np.eye(len(fit.x))))).reshape(2, -1)
    return refined, doubt, fit.cost


def _softened(misfits: np.ndarray) -> np.ndarray:
    """Squared, these are Cauchy's loss: what is far off stops pulling."""
    return np.sign(misfits) * np.sqrt(4 * np.log1p(misfits**2 / 4))


def _changes(sample: Sample, times: np.ndarray) -> np.ndarray:
    return (sample.scores[times] - sample.scores[times - 1])[:, : sample.inputs]


def rebuilt(source: Sample, kept: np.ndarray) -> Iterator[tuple[int, float, list[tuple[int, bool, float]]]]:
    """Each other input that is close to a constant plus a few terms: (place in `kept`, is it its change?, weight).

    A term must halve the error. Inputs move together in random play as they will not under a policy.
    """
    times = source.times(1, 0)
    if len(times) < 20:
        return
    now = source.values[times][:, kept]
    terms = np.hstack([now, now - source.values[times - 1][:, kept]])
    centred = terms - terms.mean(0)
    lengths = np.linalg.norm(centred, axis=0) + 1e-30
    for column in np.setdiff1d(np.flatnonzero(source.is_input & source.varies), kept):
        wanted = source.values[times, column]
        left = whole = wanted - wanted.mean()
        chosen, weights = [], np.zeros(0)
        while len(chosen) < 4 and left @ left > 1e-4 * (whole @ whole):
            tried = [*chosen, int(np.abs(left @ centred / lengths).argmax())]
            fitted = np.linalg.lstsq(centred[:, tried], whole)[0]
            rest = whole - centred[:, tried] @ fitted
            if rest @ rest > 0.5 * (left @ left):
                break
            chosen, weights, left = tried, fitted, rest
        if chosen and left @ left < 0.3 * (whole @ whole):
            parts = [
                (term % len(kept), term >= len(kept), weight)
                for term, weight in zip(chosen, weights.tolist(), strict=True)
            ]
            yield int(column), float(wanted.mean() - terms[:, chosen].mean(0) @ weights), parts
