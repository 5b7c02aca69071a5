"""Sparse codes a second on one core, beside SPAMS (`pip install spams-bin`), on the maze paper's 25 x 2704 dictionary.

SPAMS gets its fastest form: single precision, with the Gram matrix given or not, whichever is quicker, and the time to
make that matrix left out. headstart's time includes checking and laying out the atoms.
"""

import time

import numpy as np
import spams
from threadpoolctl import threadpool_limits

import headstart as hs

CASES = ((10.0, None, True), (10.0, None, False), (None, 5.0, True), (None, 1.0, False))  # radius, penalty, nonnegative


def patches(seeds):
    mazes = (hs.Maze.random(30, seed).costs for seed in seeds)
    return np.vstack([np.lib.stride_tricks.sliding_window_view(costs, (5, 5)).reshape(-1, 25) for costs in mazes])


def seconds(function):
    """The least CPU time of four calls; the first may compile."""
    times = []
    for _ in range(4):
        began = time.process_time()
        function()
        times.append(time.process_time() - began)
    return min(times)


def race(signals, atoms, radius, penalty, nonnegative):
    options = {"lambda1": radius or penalty, "mode": 0 if radius else 2, "pos": nonnegative, "numThreads": 1}
    x, d = np.asfortranarray(signals.T, np.float32), np.asfortranarray(atoms.T, np.float32)
    gram = np.asfortranarray(d.T @ d)

    def ours():
        return hs.sparse_code(signals, atoms, radius=radius, penalty=penalty, nonnegative=nonnegative)

    def objectives(codes):
        sizes = np.asarray(abs(codes).sum(axis=1)).ravel()
        return 0.5 * ((signals - codes @ atoms) ** 2).sum(axis=1) + (penalty or 0) * sizes

    our_time = seconds(ours)
    their_time = min(
        seconds(lambda: spams.lasso(x, D=d, **options)),
        seconds(lambda: spams.lasso(x, Q=gram, q=(x.T @ d).T, **options)),
    )
    exact = objectives(spams.lasso(np.asfortranarray(signals.T), D=np.asfortranarray(atoms.T), **options).T)
    excess = np.max((objectives(ours()) - exact) / np.maximum(exact, 1e-6))
    form = f"radius {radius:g}" if radius else f"penalty {penalty:g}"
    form += ", non-negative" if nonnegative else ", signed"
    return form, len(signals) / our_time, len(signals) / their_time, excess


def races():
    """For each case: its name, both sides' codes a second, and how far headstart's objective exceeds SPAMS's."""
    atoms = patches(range(7100, 7104))
    with threadpool_limits(1):
        for case in CASES:
            yield race(patches(range(7104, 7108)), atoms / np.linalg.norm(atoms, axis=1, keepdims=True), *case)


if __name__ == "__main__":
    for form, ours, theirs, excess in races():
        print(
            f"{form:25}headstart {ours:7,.0f}/s  SPAMS {theirs:7,.0f}/s  "
            f"{ours / theirs:.1f}x  objective at most {excess:.0e} above SPAMS's in double precision"
        )
