"""A dictionary: patches, each with what its source learned there, and the layout of each source."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from headstart.core.run import Savable
from headstart.core.storage import Stored
from headstart.grid.cells import CELLS, MAX_COST, MAX_SIDE, SIGHT
from headstart.grid.dictionary import patches as squares
from headstart.grid.places.atlas import Atlas

KIND = "patch-dictionary"
_LAYOUT = "layout_"  # before a source's digest, in the name of an array


@dataclass(frozen=True, order=True)
class Source:
    """A map that a dictionary learned from."""

    digest: str
    name: str
    height: int
    width: int
    slope: float  # the cost of its cheapest routes for each cell of Manhattan distance
    typical: float  # what `prior.typical_slope` makes of its cells


@dataclass(frozen=True, eq=False)
class Dictionary(Savable):
    """Atoms, one a row in each array. `train` makes one from maps, and `transfer` takes it to another."""

    sources: tuple[Source, ...]
    patches: np.ndarray  # (atoms, 25): costs, with inf for walls and beyond the edge
    origins: np.ndarray  # (atoms, 3): the source, row and column of the centre
    values: np.ndarray  # (atoms, 4): the learner's action values there, which the paper's method mixes
    advantages: np.ndarray  # (atoms, 9, 4): by the goal's bearing, what the prior leaves over, in slopes
    support: np.ndarray  # (atoms, 9): how many samples each of those is the mean of
    steps: int | None = None  # what it cost to learn, where that is known
    layouts: dict[str, np.ndarray] = field(default_factory=dict)  # by digest: a source's costs; NaN where unseen

    def __len__(self) -> int:
        return len(self.patches)

    def __repr__(self) -> str:
        return f"<Dictionary of {len(self):,} patches from {len(self.sources):,} maps>"

    @property
    def inner(self) -> np.ndarray:
        """Which atoms' patches lie wholly inside their maps. The paper's method uses only those."""
        shapes = np.array([(source.height, source.width) for source in self.sources])[self.origins[:, 0]]
        return ((self.origins[:, 1:] >= SIGHT) & (self.origins[:, 1:] < shapes - SIGHT)).all(axis=1)

    def slopes(self) -> np.ndarray:
        """The slope of each atom's source."""
        return np.array([source.slope for source in self.sources])[self.origins[:, 0]]

    @functools.cached_property
    def laid_out(self) -> list[Source]:
        """The sources whose layouts are kept, as a `Place` numbers them."""
        return list({source.digest: source for source in self.sources if source.digest in self.layouts}.values())

    @functools.cached_property
    def atlas(self) -> Atlas:
        """The layouts, ready for recognising."""
        return Atlas([self.layouts[source.digest] for source in self.laid_out])

    def features(self) -> np.ndarray:
        """What each atom is compared by."""
        return squares.features(self.patches, self.slopes()[:, None])

    @classmethod
    def join(cls, parts: Sequence["Dictionary"]) -> "Dictionary":
        """One dictionary, in which equal patches are merged. The order of the parts does not matter."""
        parts = sorted(parts, key=lambda part: part.sources)
        sources = tuple(sorted({source for part in parts for source in part.sources}))
        numbers = {source: number for number, source in enumerate(sources)}
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _SHAPES}
        renumbered = [np.array([numbers[source] for source in part.sources])[part.origins[:, 0]] for part in parts]
        arrays["origins"][:, 0] = np.concatenate(renumbered)
        layouts: dict[str, np.ndarray] = {}
        for digest, layout in (pair for part in parts for pair in part.layouts.items()):
            layouts[digest] = np.fmax(layouts[digest], layout) if digest in layouts else layout
        whole = cls(sources, steps=None, layouts=layouts, **arrays)
        rows = np.ascontiguousarray(whole.patches).view(f"V{whole.patches[0].nbytes}").ravel()
        _, firsts, groups = np.unique(rows, return_index=True, return_inverse=True)
        return whole.pooled(firsts, groups)

    def pooled(self, kept: np.ndarray, groups: np.ndarray) -> "Dictionary":
        """The kept atoms, each carrying the mean of what its group carries."""
        from scipy.sparse import csr_array

        members = csr_array((np.ones(len(self), np.float32), (groups, np.arange(len(self)))), (len(kept), len(self)))
        support = members @ self.support
        totals = members @ (self.advantages * self.support[..., None]).reshape(len(self), -1)
        advantages = totals.reshape(*support.shape, -1) / np.maximum(support, 1e-9)[..., None]
        values = members @ self.values / members.sum(axis=1)[:, None]
        carried = {"values": values, "advantages": advantages, "support": support}
        return replace(self, patches=self.patches[kept], origins=self.origins[kept], **carried)

    def stored(self) -> Stored:
        header = {"sources": [asdict(source) for source in self.sources], "lineage": [{"steps": self.steps}]}
        layouts = {_LAYOUT + digest: self.layouts[digest] for digest in sorted(self.layouts)}
        return Stored(KIND, header, {name: getattr(self, name) for name in _SHAPES} | layouts)

    @classmethod
    def from_stored(cls, stored: Stored) -> "Dictionary":
        """The dictionary that `stored` wrote. Contents that do not fit together raise ValueError."""
        sources = tuple(
            Source(**{part.name: part.type(one[part.name]) for part in fields(Source)})  # type: ignore[operator]
            for one in stored.header["sources"]
        )
        count = len(stored.arrays["patches"])
        for name, (shape, kind) in _SHAPES.items():
            array = stored.arrays[name]
            if (
                array.shape != (count, *shape)
                or array.dtype != kind
                or not (name == "patches" or np.isfinite(array).all())
            ):
                raise ValueError(f"its {name} have the wrong shape, type or values")
        steps = next((entry["steps"] for entry in stored.header.get("lineage", ())), None)
        steps = None if steps is None else int(steps)
        layouts = {
            one.digest: stored.arrays[name] for one in sources if (name := _LAYOUT + one.digest) in stored.arrays
        }
        for one in sources:
            layout = layouts.get(one.digest)
            if layout is not None and not (
                (layout.shape, layout.dtype) == ((one.height, one.width), np.float32)
                and max(layout.shape) <= MAX_SIDE
                and np.isfinite(layout).any()
                and (_are_costs(layout) | np.isnan(layout)).all()
            ):
                raise ValueError(f"its layout of {one.name:.40} has the wrong shape, type or values")
        found = cls(sources, steps=steps, layouts=layouts, **{name: stored.arrays[name] for name in _SHAPES})
        slopes = np.array([(source.slope, source.typical) for source in sources])
        if not (
            count
            and ((found.origins >= 0) & (found.origins < (len(sources), MAX_SIDE, MAX_SIDE))).all()
            and _are_costs(found.patches).all()
            and ((slopes >= 1) & (slopes <= MAX_COST * MAX_SIDE)).all()
            and (found.support >= 0).all()
        ):
            raise ValueError("its atoms or sources are out of range")
        return found

    def describe(self) -> dict[str, Any]:
        maps = [
            {"name": source.name, "height": source.height, "width": source.width, "slope": round(source.slope, 3)}
            for source in sorted(self.sources, key=lambda source: source.name)
        ]
        return {
            "kind": KIND,
            "atoms": len(self),
            "inner_atoms": int(self.inner.sum()),
            "layouts": len(self.layouts),
            "sources": maps,
        }


def _are_costs(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & ((values <= MAX_COST) | np.isinf(values))


_SHAPES: dict[str, tuple[tuple[int, ...], type]] = {
    "patches": ((CELLS,), np.float32),
    "origins": ((3,), np.int32),
    "values": ((4,), np.float32),
    "advantages": ((squares.BEARINGS, 4), np.float32),
    "support": ((squares.BEARINGS,), np.float32),
}
