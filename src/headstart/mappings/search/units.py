"""The scale and offset between paired columns, and the rebuilding of source inputs that have no partner."""

from collections.abc import Iterator

import numpy as np

from headstart.mappings.search.model import fitted
from headstart.mappings.search.sample import Sample

CLOSE, PLAUSIBLE = 0.15, 0.65  # gaps to an estimate: in the log of the scale, and in the offset, in spreads


def conversions(source: Sample, target: Sample) -> tuple[np.ndarray, np.ndarray, float]:
    """Scales above 0 and offsets, such that source = scale * target + offset in two samples with paired columns.

    Estimates give way to the tasks' own word where they allow it: the same units, or the same declared ranges.
    The last value is the model's misfit.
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

    estimate, doubt, misfit = fitted(source, target, [np.nan_to_num(standard(known)) for known in (same, ranged)])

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
        chosen: list[int] = []
        while len(chosen) < 4 and left @ left > 1e-4 * (whole @ whole):
            tried = [*chosen, int(np.abs(left @ centred / lengths).argmax())]
            batch = np.linalg.lstsq(centred[:, tried], whole)[0]
            rest = whole - centred[:, tried] @ batch
            if rest @ rest > 0.5 * (left @ left):
                break
            chosen, weights, left = tried, batch, rest
        if chosen and left @ left < 0.3 * (whole @ whole):
            parts = [
                (term % len(kept), term >= len(kept), weight)
                for term, weight in zip(chosen, weights.tolist(), strict=True)
            ]
            yield int(column), float(wanted.mean() - terms[:, chosen].mean(0) @ weights), parts
