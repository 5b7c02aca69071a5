"""What a study keeps of each run."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from headstart.core.run import Curve

SCRATCH = "scratch"
MAX_SEEDS = 100_000  # also the stride between studies, so that those with different `seed` share no run


def seeds_of(seed: int, count: int) -> range:
    """The seeds of the runs in a study with that `seed`."""
    return range(seed * MAX_SEEDS, seed * MAX_SEEDS + count)


@dataclass(frozen=True, eq=False)
class Trial:
    """One method at one seed, without its policy."""

    method: str
    seed: int | str  # another library may name its runs
    curve: Curve
    source_steps: int | None = None  # what its source cost to learn, where that is known
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    references: dict[str, float | None] = field(default_factory=dict)  # with scratch: `Problem.references` at its seed

    def to_json(self) -> dict[str, Any]:
        """Itself, as JSON values."""
        curve = {"steps": self.curve.steps.tolist(), "score": self.curve.score.tolist(), "axis": self.curve.axis}
        return vars(self) | {"curve": curve}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Trial":
        """The inverse of `to_json`."""
        saved = values["curve"]
        curve = Curve(np.array(saved["steps"]), np.array(saved["score"], float), saved["axis"])
        return replace(cls(**values), curve=curve, notes=tuple(values["notes"]))
