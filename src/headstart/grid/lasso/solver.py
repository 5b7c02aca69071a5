"""Sparse codes by an exact active-set method.

A signed code is a non-negative one over the atoms and their negatives. The solver keeps a few active atoms with the
Cholesky factor of their Gram matrix, and takes Newton steps that stop where a weight reaches zero (Lawson and Hanson's
scheme). Atoms enter from a short list, which a single-precision scan of the whole dictionary refills. The scan only
rules atoms out, with room for its rounding, so the answer has double precision.
"""

import math

import numpy as np

from headstart.core.jit import compiled, inlined

_LISTED = 32  # atoms on the short list
_RIDGE = 1e-13  # on the Newton matrix alone: a dependent atom then pushes another out, and the optimum does not move
_TOLERANCE = 1e-11  # of an atom's correlation with the residual, relative to the signal's length and its own


def columns(atoms: np.ndarray) -> np.ndarray:
    """The atoms as `correlate` takes them: one a column, in single precision, with rows added up to a multiple of 5."""
    return np.ascontiguousarray(np.pad(atoms.T, ((0, -atoms.shape[1] % 5), (0, 0))), np.float32)


@inlined
def correlate(columns: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Add `vector @ columns` to `out`. Five rows a pass keep the loop on multiplying rather than on storing."""
    for i in range(0, len(columns), 5):
        a, b, c, d, e = vector[i], vector[i + 1], vector[i + 2], vector[i + 3], vector[i + 4]
        p, q, r, s, t = columns[i], columns[i + 1], columns[i + 2], columns[i + 3], columns[i + 4]
        for j in range(len(out)):
            out[j] = out[j] + a * p[j] + b * q[j] + c * r[j] + d * s[j] + e * t[j]


@compiled
def solve(
    signals: np.ndarray,
    atoms: np.ndarray,
    columns: np.ndarray,
    lengths: np.ndarray,
    radius: float,
    penalty: float,
    nonnegative: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, size = atoms.shape
    room = min(count, size + 2) + 1
    active, signs, weights = np.empty(room, np.int64), np.empty(room), np.empty(room)
    chosen, factor, work = np.empty((room, size)), np.empty((room, room)), np.empty((2, room))
    residual, unit = np.empty(size), np.zeros(len(columns), np.float32)
    scores, listed = np.empty(count + -count % _LISTED, np.float32), np.empty(count, np.int64)
    longest = 0.0
    for length in lengths:
        longest = max(longest, length)
    all_weights, all_atoms, starts = [0.0][:0], [0][:0], np.zeros(len(signals) + 1, np.int64)

    for number in range(len(signals)):
        signal = signals[number]
        for i in range(size):
            residual[i] = signal[i]
        tolerance = _TOLERANCE * math.sqrt(_dot(signal, signal))
        used, level, on_list, thorough, fresh = 0, penalty, 0, False, False
        for _ in range(200 + 100 * room if count and radius > 0 and tolerance > 0 else 0):
            best, sign = _most_wanted(atoms, lengths, listed[:on_list], residual, level, tolerance, nonnegative)
            if best < 0:
                if fresh and thorough:
                    break
                thorough = fresh
                norm = math.sqrt(_dot(residual, residual)) + 1e-300
                if not thorough:
                    for i in range(size):
                        unit[i] = residual[i] / norm
                    _scan(columns, unit, nonnegative, scores)
                floor = level / norm - 1.2e-7 * (size + 2) * longest
                on_list, fresh = _shortlist(scores, count, floor, thorough, listed), True
                continue
            fresh = False
            place = 0
            while place < used and (active[place] != best or signs[place] != sign):
                place += 1
            if place == used:  # otherwise it is active, and rounding left it short: step again
                if used == room:
                    break
                active[used], signs[used], weights[used] = best, sign, 0.0
                for i in range(size):
                    chosen[used, i] = sign * atoms[best, i]
                _extend(factor, chosen, used)
                used += 1
            while used:
                level, spent = _newton(factor, chosen, weights, used, residual, radius, penalty, work)
                if spent < 0:
                    break
                _shrink(factor, spent, used)
                used -= 1
                for j in range(spent, used):
                    active[j], signs[j], weights[j] = active[j + 1], signs[j + 1], weights[j + 1]
                    for i in range(size):
                        chosen[j, i] = chosen[j + 1, i]
        for j in range(used):
            if weights[j] > 0:
                all_weights.append(signs[j] * weights[j])
                all_atoms.append(active[j])
        starts[number + 1] = len(all_atoms)
    return np.array(all_weights), np.array(all_atoms), starts


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined
def _scan(columns: np.ndarray, unit: np.ndarray, nonnegative: bool, scores: np.ndarray) -> None:
    """Each atom's correlation with the residual's direction, in size if codes are signed."""
    for j in range(len(scores)):
        scores[j] = 0
    correlate(columns, unit, scores[: columns.shape[1]])
    if not nonnegative:
        for j in range(len(scores)):
            scores[j] = abs(scores[j])


@inlined
def _shortlist(scores: np.ndarray, count: int, floor: float, thorough: bool, listed: np.ndarray) -> int:
    """List the best of each block of atoms if it scores above the floor; when thorough, every atom that does."""
    found, block = 0, 1 if thorough else len(scores) // _LISTED
    for first in range(0, count, block):
        best, top = -1, np.float32(floor)
        for j in range(first, min(first + block, count)):
            if scores[j] > top:
                best, top = j, scores[j]
        if best >= 0:
            listed[found] = best
            found += 1
    return found


@inlined
def _most_wanted(
    atoms: np.ndarray,
    lengths: np.ndarray,
    listed: np.ndarray,
    residual: np.ndarray,
    level: float,
    tolerance: float,
    nonnegative: bool,
) -> tuple[int, float]:
    """The listed atom whose correlation with the residual is furthest above the level, with its sign; or -1."""
    best, sign, top = -1, 1.0, level
    for atom in listed:
        correlation = _dot(atoms[atom], residual)
        score = (correlation if nonnegative else abs(correlation)) - tolerance * lengths[atom]
        if score > top:
            best, sign, top = atom, math.copysign(1.0, correlation), score
    return best, sign


@inlined
def _extend(factor: np.ndarray, chosen: np.ndarray, new: int) -> None:
    """Add a row to the Cholesky factor."""
    square = _dot(chosen[new], chosen[new])
    left = square
    for j in range(new):
        factor[new, j] = (_dot(chosen[new], chosen[j]) - _dot(factor[j, :j], factor[new])) / factor[j, j]
        left -= factor[new, j] ** 2
    factor[new, new] = math.sqrt(max(left, _RIDGE * square))


@inlined
def _shrink(factor: np.ndarray, gone: int, used: int) -> None:
    """Take a row out of the Cholesky factor, and rotate the rest back into a triangle."""
    for i in range(gone, used - 1):
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for j in range(gone, used - 1):
        length = math.sqrt(factor[j, j] ** 2 + factor[j, j + 1] ** 2)
        cos, sin = factor[j, j] / length, factor[j, j + 1] / length
        for i in range(j, used - 1):
            a, b = factor[i, j], factor[i, j + 1]
            factor[i, j], factor[i, j + 1] = cos * a + sin * b, cos * b - sin * a


@inlined
def _newton(
    factor: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    used: int,
    residual: np.ndarray,
    radius: float,
    penalty: float,
    work: np.ndarray,
) -> tuple[float, int]:
    """Move the weights and the residual toward the optimum over the active atoms.

    Returns the correlation that those atoms share there, and the one whose weight reached zero first, or -1.
    """
    step, ones = work[0, :used], work[1, :used]
    slack = radius
    for j in range(used):
        step[j] = (_dot(chosen[j], residual) - _dot(factor[j, :j], step)) / factor[j, j]
        ones[j] = (1 - _dot(factor[j, :j], ones)) / factor[j, j]
        slack -= weights[j]
    level = max(penalty, (_dot(ones, step) - slack) / _dot(ones, ones))
    for j in range(used):
        step[j] -= level * ones[j]
    share, spent = 1.0, -1
    for j in range(used - 1, -1, -1):
        step[j] /= factor[j, j]
        for i in range(j):
            step[i] -= factor[j, i] * step[j]
        if weights[j] + share * step[j] < 0:
            share, spent = -weights[j] / step[j], j
    for j in range(used):
        weights[j] = max(0.0, weights[j] + share * step[j])
        for i in range(len(residual)):
            residual[i] -= share * step[j] * chosen[j, i]
    return level, spent
