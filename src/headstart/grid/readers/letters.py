"""Maps drawn in letters: text mazes, and MovingAI's maps with their scenarios."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.grid.cells import MAX_SIDE, TOO_LARGE, Cell, check_size
from headstart.grid.readers.reading import Reading

_MAX_LINE = 32 * MAX_SIDE  # characters
_MAX_LINES = 100_000  # the longest scenarios have about a tenth of that
_TEXT = {"#": np.inf, ".": 0, "S": 0, "G": 0} | {str(digit): digit for digit in range(10)}
_MOVINGAI = dict.fromkeys(".GS", 0.0) | dict.fromkeys("@OTW", np.inf)  # water cannot be entered from ground

Lines = Iterator[tuple[int, str]]


def read(path: Path) -> Reading:
    """A MovingAI map if it has that header, and otherwise a text maze."""
    rest = _lines(path)
    first = list(itertools.islice(rest, 1))
    rest = itertools.chain(first, rest)
    if first and re.match(r"\s*(type|height|width)\b", first[0][1], re.IGNORECASE):
        return _movingai(path, rest)
    costs, letters = _draw(path, rest, _TEXT)
    return Reading(costs, _only(path, letters, "S"), _only(path, letters, "G"))


def read_scenario(path: Path, row: int, found: Reading) -> tuple[Cell, Cell]:
    """The start and goal in that row of a `.scen` file, counted from 0."""
    rows = ((number, line) for number, line in _lines(path) if not line.strip().lower().startswith("version"))
    count = 0
    for count, (number, line) in enumerate(rows, 1):
        if count <= row:
            continue
        try:
            width, height, start_x, start_y, goal_x, goal_y = map(int, line.split()[2:][-7:-1])
        except ValueError:
            raise HeadstartError(
                f"{path}, line {number}: expected bucket, map, width, height, start x, start y, goal x, goal y, length"
            ) from None
        if (height, width) != (shape := np.shape(found.costs)):
            raise HeadstartError(
                f"{path}, line {number}: it is for a map of {height} x {width}, and this one is "
                f"{shape[0]} x {shape[1]}; give that map's own scenario"
            )
        return (start_y, start_x), (goal_y, goal_x)
    raise HeadstartError(f"{path} has {count} rows, counted from 0, so there is no row {row}")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number from 1. Only one is in memory at a time."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
            if "\0" in line:
                raise HeadstartError(f"{path} is not UTF-8 text; save it as that")
            if len(line) == _MAX_LINE or number > _MAX_LINES:
                raise HeadstartError(f"{path} {TOO_LARGE}")
            if not line.isspace():
                yield number, line.rstrip("\n")


def _movingai(path: Path, rest: Lines) -> Reading:
    header = {}
    for number, line in rest:
        key, *value = line.lower().split()
        if key == "map":
            break
        if key not in ("type", "height", "width") or len(value) != 1:
            raise HeadstartError(f"{path}, line {number}: expected type, height, width or map, not {line[:40]!r}")
        header[key] = value[0]
    if header.get("type", "octile") != "octile":
        raise HeadstartError(f"{path} has the type {header['type'][:40]!r}, and only 'octile' maps can be read")
    try:
        height, width = int(header["height"]), int(header["width"])
    except (KeyError, ValueError):
        raise HeadstartError(f"{path}: the header needs a height and a width, as whole numbers") from None
    check_size(str(path), height, width)
    costs, _ = _draw(path, rest, _MOVINGAI)
    if costs.shape != (height, width):
        raise HeadstartError(
            f"{path}: the header says {height} rows of {width} cells, but {len(costs)} rows of {costs.shape[1]} follow"
        )
    return Reading(costs)


def _draw(path: Path, rest: Lines, legend: dict[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """The cost and the letter of each cell."""
    unknown = re.compile(f"[^{re.escape(''.join(legend) + ''.join(legend).lower())}]")
    rows: list[bytes] = []
    for number, line in rest:
        row = line.strip()
        if max(len(row), len(rows) + 1) > MAX_SIDE:
            raise HeadstartError(f"{path} {TOO_LARGE}")
        if found := unknown.search(row):
            raise HeadstartError(
                f"{path}, line {number}: unknown letter {found[0]!r} at ({len(rows)}, {found.start()}); "
                f"use {' '.join(legend)}"
            )
        if rows and len(row) != len(rows[0]):
            raise HeadstartError(
                f"{path}, line {number}: ragged rows; this one has {len(row)} cells and the first has {len(rows[0])}"
            )
        rows.append(row.upper().encode())
    if not rows:
        raise HeadstartError(f"{path} has no cells")
    letters = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    return np.array([legend.get(chr(code), 0) for code in range(128)], np.float32)[letters], letters


def _only(path: Path, letters: np.ndarray, letter: str) -> Cell | None:
    found = [(row, column) for row, column in np.argwhere(letters == ord(letter))[:2].tolist()]
    if len(found) > 1:
        raise HeadstartError(f"{path} has {letter} at both {found[0]} and {found[1]}; keep one")
    return found[0] if found else None
