"""Cost grids: CSV and TSV as spreadsheets, pandas and R save them, and NumPy's `.npy`."""

import itertools
import re
import string
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.tables import Table
from headstart.grid.cells import MAX_SIDE, TOO_LARGE
from headstart.grid.readers.reading import Reading

_MAX_BYTES = 32 * MAX_SIDE**2  # every number in full precision
_TOP = 40  # rows that tell titles, a header and an index column from costs
_BLOCK = 128  # rows turned into numbers at a time
_PANDAS, _LONG = 5, 16  # cells from which 0, 1, 2, ... is pandas' header, and from which any count is labels
_INDEX = re.compile(r"|unnamed: 0|index|idx|id|rows?|y", re.IGNORECASE)  # what heads an index column
_WALLS = {"#", "wall", "Wall", "WALL", "\N{INFINITY}"}  # beside inf

Row = tuple[int, list[str]]  # a line's number and its cells


def read_npy(path: Path) -> Reading:
    """The file is mapped, so its shape is checked before any of it is read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return Reading(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise HeadstartError(f"{path} is damaged, or is not an array of numbers ({str(error)[:100]})") from error


def read_text(path: Path) -> Reading:
    """A grid of numbers, with or without a title, a header row and an index column."""
    table = Table(path, _MAX_BYTES)
    rows = _rows(table)
    top = list(itertools.islice(rows, _TOP))
    heading = _heading(path, top)
    header, body = top[heading - 1][1] if heading else [], [cells for _, cells in top[heading:]]
    if table.separator == "," and len(header) < 2 and _may_be_one_column(body):
        raise HeadstartError(
            f"{path} may be one column with decimal commas, or two columns; write one cost with a point, as in 5.0"
        )
    labelled, blocks = _has_index(path, header, body), []
    rows = itertools.chain(top[heading:], rows)
    while block := list(itertools.islice(rows, _BLOCK)):
        blocks.append(_costs(table, block, top[heading], labelled))
    return Reading(np.concatenate(blocks))


def _rows(table: Table) -> Iterator[Row]:
    for count, (line, cells) in enumerate(table.rows()):
        while not cells[-1].strip():
            cells.pop()
        if max(count, len(cells)) > MAX_SIDE + _TOP:
            raise HeadstartError(f"{table.path} {TOO_LARGE}")
        yield line, cells


def _costs(table: Table, block: list[Row], first: Row, labelled: bool) -> np.ndarray:
    for line, cells in block:
        if len(cells) != len(first[1]):
            raise HeadstartError(
                f"{table.path}, line {line}: ragged rows; "
                f"this one has {len(cells)} cells and line {first[0]} has {len(first[1])}"
            )
    width = len(first[1]) - labelled
    texts = ["inf" if cell.strip() in _WALLS else cell for _, cells in block for cell in cells[labelled:]]

    def place(at: int) -> str:
        return f"{table.path}, line {block[at // width][0]}, cell {at % width + labelled + 1}"

    costs = table.numbers(texts, place)
    if np.isnan(costs).any():
        raise HeadstartError(f"{place(int(np.isnan(costs).argmax()))} has no number; give a cost, or inf for a wall")
    return costs.reshape(-1, width)


def _may_be_one_column(body: list[list[str]]) -> bool:
    lines = [",".join(cells) for cells in body]
    return max(map(len, body)) == 2 and all(re.fullmatch(r"-?\d+,\d+|[^,.]+", line) for line in lines)


def _heading(path: Path, top: list[Row]) -> int:
    """How many rows stand above the costs: titles, and a header of names or of column numbers."""
    names = len(list(itertools.takewhile(_are_names, (cells for _, cells in top))))
    if names == len(top):
        raise HeadstartError(f"{path} has no row of numbers")
    if names + 1 == len(top):
        return names
    (line, first), (_, second) = top[names : names + 2]
    if not _is_cost(first[0]):
        return names + (_counts(first[1:]) and (not first[0] or not _counts(second[1:])))
    if names and len(top[names - 1][1]) == len(first):
        return names
    return names + _are_labels(first, second, _PANDAS if first[0] == "0" else _LONG, f"{path}, line {line}")


def _has_index(path: Path, header: list[str], body: list[list[str]]) -> bool:
    """Whether the first column labels the rows."""
    if len(body[0]) < 2:
        return False
    first, second = ([cells[min(column, len(cells) - 1)] for cells in body] for column in (0, 1))
    if not any(first) or (len(first) > 1 and _are_names(first)):
        return True
    if len(header) == len(body[0]):
        if _INDEX.fullmatch(header[0].strip()):
            return True
        if header[0].rstrip(string.digits) == header[1].rstrip(string.digits):  # V1, V2, ...: a column like the rest
            return False
    if len(header) == len(body[0]) - 1 and _counts(first):  # R leaves the corner out
        return True
    return _are_labels(first, second, _LONG, f"{path}, first column")


def _are_labels(cells: list[str], beside: list[str], enough: int, place: str) -> bool:
    """Whether a row or column that could hold costs only numbers the others. Costs rarely count up for long."""
    if len(cells) < 3 or not _counts(cells):
        return False
    rises = np.diff([float(cell) if re.fullmatch(r"\s*\d+(\.\d*)?\s*", cell) else np.nan for cell in beside])
    if len(cells) < enough or (len(rises) and (rises > 0).all()):
        raise HeadstartError(
            f"{place}: {', '.join(cells[:3])} may be labels or costs; "
            f"delete them if they are labels, or write the first as {cells[0].strip()}.0 if they are costs"
        )
    return True


def _are_names(cells: list[str]) -> bool:
    words = [cell for cell in cells if cell]
    return not any(map(_is_cost, words)) and len(set(words)) == len(words)


def _counts(cells: list[str]) -> bool:
    """Whether these read 0, 1, 2, ... or 1, 2, 3, ..."""
    return any([cell.strip() for cell in cells] == [str(at + first) for at in range(len(cells))] for first in (0, 1))


def _is_cost(cell: str) -> bool:
    return cell.strip() in _WALLS or bool(re.fullmatch(r"(?i)\W*(inf(inity)?|nan|\d[\d\s.,'e+-]*)\)?\s*", cell))
