"""Keeping a dictionary within a number of atoms, with little of its advice lost."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from headstart.core import streams
from headstart.grid.dictionary import patches
from headstart.grid.dictionary.atoms import Dictionary
from headstart.grid.dictionary.turned import NEAREST, Turned
from headstart.grid.lasso.neighbours import Neighbours

MAX_ATOMS = 4096  # unless the user sets another bound
CELLS_AN_ATOM = 4096  # of layouts, so that by default the largest map fits


def bounded(whole: Dictionary, atoms: int) -> Dictionary:
    """At most so many atoms, and layouts in proportion: the smallest first."""
    digests = sorted(whole.layouts, key=lambda digest: (whole.layouts[digest].size, digest))
    fitting = (np.cumsum([whole.layouts[digest].size for digest in digests]) <= CELLS_AN_ATOM * atoms).sum()
    return replace(_thinned(whole, atoms), layouts={digest: whole.layouts[digest] for digest in digests[:fitting]})


def _thinned(whole: Dictionary, atoms: int) -> Dictionary:
    """Keep a sample of the atoms, pool each of the others into the nearest that is kept, and refit what they carry."""
    if len(whole) <= atoms:
        return whole
    random, features = streams.stream(0, "bound"), whole.features()
    kept = np.sort(np.argsort(random.exponential(size=len(whole)) / (whole.support.sum(axis=1) + 1e-9))[:atoms])
    near, groups = Neighbours(features[kept]), np.full(len(whole), -1)
    groups[kept] = np.arange(atoms)
    groups[groups < 0] = [near.code(signal, 1)[0][0] for signal in features[groups < 0]]
    trend = _trend(whole, features)  # pooling averages noise away, and would blur this too
    pooled = replace(whole, advantages=whole.advantages - trend).pooled(kept, groups)
    small = replace(pooled, values=whole.values[kept], advantages=pooled.advantages + trend[kept])
    return _refitted(small, whole, features, random)


def _trend(dictionary: Dictionary, features: np.ndarray) -> np.ndarray:
    """The part of the advantages that is linear in the patch."""
    terms, trend = np.c_[features, np.ones(len(features))], np.empty_like(dictionary.advantages)
    for bearing in range(patches.BEARINGS):
        weighted = terms.T * dictionary.support[:, bearing]
        gram = weighted @ terms + 1e-2 * np.eye(terms.shape[1])
        trend[:, bearing] = terms @ np.linalg.solve(gram, weighted @ dictionary.advantages[:, bearing])
    return trend


def _refitted(small: Dictionary, whole: Dictionary, features: np.ndarray, random: np.random.Generator) -> Dictionary:
    """Damped least squares, so that codes over the small dictionary give a sample of the whole one's advantages."""
    known = np.argwhere((whole.support > 0) & (np.arange(patches.BEARINGS) != patches.HERE))
    sample = random.choice(known, min(len(known), 2 * (len(whole) - len(small)), 50 * len(small)), replace=False)
    if not len(sample):
        return small
    facing = {bearing: Turned(small, bearing) for bearing in (patches.DOWN, patches.DOWN_RIGHT)}
    places, weights, wanted = [], [], []
    for atom, bearing in sample.tolist():
        turn, to = patches.FACING[bearing]
        used, code = facing[to].near.code(features[atom][patches.TURNED_CELLS[turn]].astype(float), NEAREST)
        places.append(facing[to].places[used])
        weights.append(code)
        wanted.append(whole.advantages[atom, bearing][patches.TURNED_ACTIONS[turn]])
    rows = 4 * np.repeat(np.arange(len(sample)), list(map(len, weights)))[:, None] + np.arange(4)
    entries = np.concatenate(weights).repeat(4), (rows.ravel(), np.concatenate(places).ravel())
    codes = sparse.csr_array(entries, (4 * len(sample), small.advantages.size))
    change = lsqr(codes, np.ravel(wanted) - codes @ small.advantages.ravel(), damp=1.0, atol=1e-4, btol=1e-4)[0]
    return replace(small, advantages=small.advantages + change.reshape(small.advantages.shape).astype(np.float32))
