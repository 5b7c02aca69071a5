"""What a study keeps of each run."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from headstart.core.run import Curve

SCRATCH = "scratch"


@dataclass(frozen=True, eq=False)
class Trial:
    """One method at one seed, without its policy."""

    method: str
    seed: int | str  # another library may name its runs
    curve: Curve
    source_steps: int | None = None  # what its source cost to learn, where that is known
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict, repr=False)

    def to_json(self) -> dict[str, Any]:
        """Itself, as JSON values."""
        curve = {"steps": self.curve.steps.tolist(), "score": self.curve.score.tolist(), "axis": self.curve.axis}
        return vars(self) | {"curve": curve}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Trial":
        """The inverse of `to_json`."""
        saved = values["curve"]
        curve = Curve(np.array(saved["steps"]), np.array(saved["score"], float), saved["axis"])
        return cls(
            values["method"], values["seed"], curve, values["source_steps"], tuple(values["notes"]), values["details"]
        )
