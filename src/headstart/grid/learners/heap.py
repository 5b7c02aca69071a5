"""A binary heap of cells, whose keys can change, for compiled code."""

from typing import NamedTuple

import numpy as np

from headstart.grid.moves import helper


class Heap(NamedTuple):
    """Entries start at 1, and `cells[0]` is their number."""

    cells: np.ndarray
    keys: np.ndarray
    places: np.ndarray  # of each cell among the entries, or 0

    @classmethod
    def empty(cls, size: int) -> "Heap":
        """Room for the cells from 0 to `size`."""
        return cls(np.zeros(size + 1, np.int32), np.zeros(size + 1), np.zeros(size, np.int32))


@helper
def put(heap: Heap, cell: int, key: float) -> None:
    """Add a cell, or change its key."""
    if heap.places[cell] == 0:
        heap.cells[0] += 1
        heap.places[cell] = heap.cells[0]
    _sift(heap, heap.places[cell], cell, key)


@helper
def drop_first(heap: Heap) -> None:
    """Remove the cell with the lowest key."""
    first, last = heap.cells[1], heap.cells[0]
    heap.cells[0] -= 1
    _sift(heap, 1, heap.cells[last], heap.keys[last])
    heap.places[first] = 0


@helper
def _sift(heap: Heap, place: int, cell: int, key: float) -> None:
    cells, keys, places = heap
    while True:
        other = place >> 1
        if other == 0 or keys[other] <= key:
            other = 2 * place
            other += other < cells[0] and keys[other + 1] < keys[other]
            if other > cells[0] or keys[other] >= key:
                break
        cells[place], keys[place], places[cells[other]] = cells[other], keys[other], place
        place = other
    cells[place], keys[place], places[cell] = cell, key, place
