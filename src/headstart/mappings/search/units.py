"""The scale and offset between paired columns, and the rebuilding of source inputs that have no partner."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from headstart.mappings.search.model import Fit, Model
from headstart.mappings.search.priors import Priors, padded
from headstart.mappings.search.sample import Sample

CLOSE, PLAUSIBLE = 0.1, 0.65  # gaps to an estimate: in the log of the scale, and in the offset, in spreads
BROKEN = 0.6  # a model that keeps less than this share of its gain is broken
REFUTED = 5  # nats


class Units(NamedTuple):
    """Source = scale * target + offset for each column, with scales above 0."""

    scales: np.ndarray
    offsets: np.ndarray
    fit: Fit


def conversions(model: Model, source: Sample, target: Sample) -> Units:
    """For two samples with paired columns.

    Estimates give way to the tasks' own word where they allow it: the same units, or the same ranges. Other physics
    move an estimate too, so the inputs keep their units unless the starts, the ranges or a broken model refute that.
    """
    flags = source.flags & target.flags  # their two values are as good as a declared range
    (low, high), (new_low, new_high) = (
        np.where(flags, [side.values.min(0), side.values.max(0)], [side.low, side.high]) for side in (source, target)
    )
    by_range = (high - low) / (new_high - new_low)
    same, ranged = np.stack([np.ones_like(low), np.zeros_like(low)]), np.stack([by_range, low - by_range * new_low])

    def standard(conversion: np.ndarray) -> np.ndarray:
        scale, offset = conversion
        shift = (scale * target.mean + offset - source.mean) / source.spread
        return np.stack([np.log(scale * target.spread / source.spread), shift]) * ~source.discrete

    fit = model.fit(target, [standard(same), standard(ranged)])
    same_gaps, ranged_gaps = (np.abs(standard(known) - fit.estimate) for known in (same, ranged))
    same_gap, ranged_gap = same_gaps.max(0), np.nan_to_num(ranged_gaps.max(0), nan=np.inf)
    bounded = np.isfinite(by_range) & source.is_input
    ranges_hold = (ranged_gap[bounded & ~flags] < PLAUSIBLE).all()
    by_ranges = flags | (ranged_gaps < CLOSE + 2 * fit.doubt).all(0) | (bounded & ranges_hold)

    priors = Priors(source, target)
    starts = (priors.costs(padded(standard(same))) - priors.costs(padded(fit.estimate)))[1::2, :-2].sum(0)
    starts[(low == new_low) & (high == new_high)] = 0
    refuted = ((starts > REFUTED) | (by_ranges & (ranged_gap < same_gap / 2))) & (same_gap > 3 * CLOSE)
    unchanged = np.where(source.is_input, standard(same), fit.estimate)
    kept = not refuted[source.is_input].any() and model.gain(target, unchanged) >= BROKEN * fit.gain

    scale = np.exp(fit.estimate[0]) * source.spread / target.spread
    found = np.stack([scale, source.mean + fit.estimate[1] * source.spread - scale * target.mean])
    found = np.where(by_ranges, ranged, np.where(same_gap < CLOSE, same, found))
    actions = np.where(np.isfinite(by_range), np.where(same_gap < ranged_gap, same, ranged), found)
    scales, offsets = np.where(source.is_input, same if kept else found, actions)
    return Units(scales, offsets, fit)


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
