import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Lasso

from headstart import HeadstartError, sparse_code


def awkward(seed):
    """Signals, and atoms among which are duplicate, collinear, opposite and zero ones."""
    random = np.random.default_rng(seed)
    size, count = random.integers(2, 26), random.integers(1, 120)
    atoms = [
        random.normal(size=(count, size)),
        random.integers(0, 2, (count, size)).astype(float),
        random.normal(size=(count, 2)) @ random.normal(size=(2, size)),
    ][seed % 3]
    atoms = np.vstack([atoms, atoms[:9], 2 * atoms[:3], -atoms[:2], 0 * atoms[:1]])
    return np.vstack([3 * random.normal(size=(3, size)), atoms[:1], np.zeros(size)]), atoms


def test_orthonormal_atoms_shrink_each_value():
    signal = [3.0, -2.0, 0.5]
    assert sparse.issparse(sparse_code(signal, np.eye(3), penalty=1))
    assert sparse_code(signal, np.eye(3), penalty=1).toarray()[0] == pytest.approx([2, -1, 0])
    assert sparse_code(signal, np.eye(3), radius=2).toarray()[0] == pytest.approx([1.5, -0.5, 0])
    assert sparse_code(signal, np.eye(3), radius=9, nonnegative=True).toarray()[0] == pytest.approx([3, 0, 0.5])
    assert sparse_code(signal, np.eye(3), radius=0).nnz == 0


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_both_forms_agree_with_coordinate_descent(seed, nonnegative):
    signals, atoms = awkward(seed)
    for signal in signals[:3]:
        oracle = Lasso(alpha=2 / len(signal), fit_intercept=False, positive=nonnegative, tol=1e-10, max_iter=10**6)
        theirs = oracle.fit(atoms.T, signal).coef_

        def objective(code, signal=signal):
            return 0.5 * np.sum((signal - code @ atoms) ** 2) + 2 * np.abs(code).sum()

        for form in ({"penalty": 2}, {"radius": np.abs(theirs).sum()}):
            ours = sparse_code(signal, atoms, nonnegative=nonnegative, **form).toarray()[0]
            assert objective(ours) == pytest.approx(objective(theirs), rel=1e-8)


@pytest.mark.parametrize("seed", range(60))
def test_no_atom_could_lower_the_error_inside_the_ball(seed):
    (signals, atoms), radius, nonnegative = awkward(seed), 10.0 ** (seed % 5 - 2), seed % 2 == 0
    codes = sparse_code(signals, atoms, radius=radius, nonnegative=nonnegative).toarray()
    correlations = (signals - codes @ atoms) @ atoms.T
    best = (correlations if nonnegative else np.abs(correlations)).max(axis=1)
    assert np.all(np.abs(codes).sum(axis=1) <= radius * (1 + 1e-9))
    assert not nonnegative or codes.min() >= 0
    assert np.all(radius * best - (correlations * codes).sum(axis=1) <= 1e-6)  # the duality gap


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_scale_does_not_matter(scale):
    signals, atoms = awkward(0)
    fits = [sparse_code(signals * one, atoms * one, radius=1) @ atoms for one in (1, scale)]
    assert fits[1] == pytest.approx(fits[0], abs=1e-7)


def test_nothing_to_code_or_to_code_with():
    assert sparse_code(np.ones((0, 3)), np.eye(3), radius=1).shape == (0, 3)
    assert sparse_code(np.ones((2, 3)), np.zeros((0, 3)), radius=1).shape == (2, 0)
    assert sparse_code(np.ones((2, 3)), np.zeros((4, 3)), penalty=0).nnz == 0


@pytest.mark.parametrize(
    ("signals", "options", "message"),
    [
        ([1, 2], {}, "either radius"),
        ([1, 2], {"radius": 1, "penalty": 1}, "either radius"),
        ([1, 2], {"radius": -1}, "radius must be"),
        ([1, 2, 3], {"radius": 1}, "one of each a row"),
        ([[1, 2], [1, np.nan]], {"radius": 1}, "NaN or inf in row 1"),
        ([1j, 2], {"radius": 1}, "real numbers"),
    ],
)
def test_mistakes_are_named(signals, options, message):
    with pytest.raises(HeadstartError, match=message):
        sparse_code(signals, np.eye(2), **options)
