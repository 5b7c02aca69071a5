"""Sparse codes: each signal as a mix of a few atoms."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from headstart.core.errors import HeadstartError, between
from headstart.grid.lasso.solver import columns, solve

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def sparse_code(
    signals: ArrayLike,
    atoms: ArrayLike,
    *,
    radius: float | None = None,
    penalty: float | None = None,
    nonnegative: bool = False,
) -> "csr_matrix":
    """Write each signal as a sparse mix of atoms. Both are given one a row; so are the codes that come back.

    With `radius`, a code x minimises ½‖signal - x @ atoms‖² subject to ‖x‖₁ ≤ radius. With `penalty`, it minimises
    ½‖signal - x @ atoms‖² + penalty·‖x‖₁. Atoms need not have unit length, and may be duplicate, collinear or zero.
    """
    from scipy.sparse import csr_matrix

    if (radius is None) == (penalty is None):
        raise HeadstartError("give either radius= (a bound on a code's L1 norm) or penalty= (its price), not both")
    radius = np.inf if radius is None else between("radius", radius, 0, np.inf)
    penalty = 0.0 if penalty is None else between("penalty", penalty, 0, np.inf)
    signals, atoms = _matrix("signals", signals), _matrix("atoms", atoms)
    if signals.shape[1] != atoms.shape[1]:
        raise HeadstartError(
            f"signals have {signals.shape[1]} values and atoms have {atoms.shape[1]}; give one of each a row"
        )
    codes = csr_matrix(Coder(atoms).codes(signals, radius, penalty, nonnegative), (len(signals), len(atoms)))
    codes.sort_indices()
    return codes


class Coder:
    """Atoms laid out for coding, so that signals can come one at a time."""

    def __init__(self, atoms: np.ndarray) -> None:
        self.scale = float(np.abs(atoms).max(initial=0)) or 1.0
        self.atoms = np.ascontiguousarray(atoms / self.scale, np.float64)
        self.lengths = np.linalg.norm(self.atoms, axis=1)
        self.columns = columns(self.atoms)

    def codes(
        self, signals: np.ndarray, radius: float, penalty: float, nonnegative: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights, their atoms, and where each signal's begin."""
        scaled, price = signals / self.scale, penalty / self.scale / self.scale
        return solve(scaled, self.atoms, self.columns, self.lengths, radius, price, bool(nonnegative))


def _matrix(what: str, given: ArrayLike) -> np.ndarray:
    try:
        matrix = np.atleast_2d(given).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise HeadstartError(f"{what} must be a dense array of real numbers, with rows of one length") from None
    if matrix.ndim != 2:
        raise HeadstartError(f"{what} must be a 2-D array, one a row, not {matrix.ndim}-D")
    if not np.isfinite(matrix).all():
        raise HeadstartError(f"{what} has NaN or inf in row {np.isfinite(matrix).all(axis=1).argmin()}; replace it")
    return matrix
