"""Where the cells of a ROS map lie in the world."""

import math
from dataclasses import dataclass

import numpy as np

from headstart.grid.cells import MAX_SIDE, Cell

MAX_PIXELS = 2 * MAX_SIDE  # a side, before downsampling


@dataclass(frozen=True)
class Frame:
    """An image laid on the floor. Its bottom left corner is at (x, y), and its rows run along the angle `yaw`."""

    x: float
    y: float
    yaw: float
    resolution: float  # metres a pixel
    rows: int  # of pixels
    columns: int
    pixels_a_cell: float

    def __post_init__(self) -> None:
        if not (self.pixels_a_cell >= 1 and self.resolution > 0 and max(self.rows, self.columns) <= MAX_PIXELS):
            raise ValueError("its frame is out of range")

    def metres(self, cells: np.ndarray) -> np.ndarray:
        """The x and y of the middle of each cell."""
        down, right = (
            (sides[along] + sides[along + 1]) / 2 for sides, along in zip(self._edges(), cells.T, strict=True)
        )
        points = complex(self.x, self.y) + (right + 1j * (self.rows - down)) * self._pixel()
        return np.column_stack([points.real, points.imag])

    def cell(self, x: float, y: float) -> Cell | None:
        """The cell that holds a point, if one does."""
        point = (complex(x, y) - complex(self.x, self.y)) / self._pixel()
        up, right = np.floor(np.round([point.imag, point.real], 6))
        if not (0 <= up < self.rows and 0 <= right < self.columns):
            return None
        rows, columns = self._edges()
        return int((rows <= self.rows - 1 - up).sum()) - 1, int((columns <= right).sum()) - 1

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width in cells."""
        rows, columns = self._edges()
        return len(rows) - 1, len(columns) - 1

    def _pixel(self) -> complex:
        return self.resolution * complex(math.cos(self.yaw), math.sin(self.yaw))

    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        return edges(self.rows, self.pixels_a_cell), edges(self.columns, self.pixels_a_cell)


def edges(pixels: int, pixels_a_cell: float) -> np.ndarray:
    """The first pixel of each cell along one side, and then the side's end."""
    count = max(1, math.ceil(pixels / pixels_a_cell - 1e-6))
    return np.append((np.arange(count) * pixels_a_cell + 1e-6).astype(int), pixels)
