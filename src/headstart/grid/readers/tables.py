"""Cost grids: CSV and TSV as spreadsheets, pandas and R save them, and NumPy's `.npy`."""

import csv
import itertools
import re
import string
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.grid.cells import MAX_SIDE, check_size
from headstart.grid.readers import lines
from headstart.grid.readers.reading import Reading

_MAX_HEADING = 20  # lines above the costs
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")
_POINTED = re.compile(r"\b[1-9]\d{0,2}\.\d{3}\b")
_INDEX = re.compile(r"|unnamed: 0|index|idx|id|rows?|y", re.IGNORECASE)  # what heads an index column
_WALLS = ("#", "wall", "\N{INFINITY}")  # beside inf

Row = tuple[int, list[str]]  # a line's number and its fields


def read_npy(path: Path) -> Reading:
    """The file is mapped, so its shape is checked before any of it is read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            costs = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise HeadstartError(f"{path} is damaged, or is not an array of numbers ({str(error)[:100]})") from error
    return Reading(costs)


def read_text(path: Path) -> Reading:
    """A grid of numbers, with or without a title, a header row and an index column."""
    separator, count = _survey(path)
    rows = (row for number, line in lines.numbered(path) if (row := _split(path, number, line, separator)))
    top = list(itertools.islice(rows, _MAX_HEADING))
    heading = _heading(path, top)
    first, width = top[heading][0], len(top[heading][1])
    header = top[heading - 1][1] if heading else []
    labelled = _has_index(path, header, [fields for _, fields in top[heading:]])
    check_size(str(path), count - heading, width - labelled)
    grid: list[np.ndarray] = []
    for number, fields in _unambiguous(path, itertools.chain(top[heading:], rows)):
        if len(fields) != width:
            raise HeadstartError(
                f"{path}, line {number}: ragged rows; this one has {len(fields)} cells and line {first} has {width}"
            )
        try:
            grid.append(np.array(fields[labelled:], float))
        except ValueError:
            place = f"{path}, line {number}"
            cells = enumerate(fields[labelled:])
            grid.append(np.array([_cost(field, separator, place, (len(grid), column)) for column, field in cells]))
    return Reading(grid)


def _survey(path: Path) -> tuple[str, int]:
    """The last line's separator, since a title may hold any, and the number of rows."""
    last, count = "", 0
    for _, line in lines.numbered(path):
        if line.strip(',;|\t "'):
            last, count = line, count + 1
        if count > MAX_SIDE + _MAX_HEADING:
            raise HeadstartError(f"{path} {lines.TOO_LARGE}")
    bare = re.sub(r'"[^"]*"', "0", last).strip()
    return next((separator for separator in "\t;|, " if separator in bare), ","), count


def _split(path: Path, number: int, line: str, separator: str) -> Row | None:
    try:
        fields = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise HeadstartError(f"{path}, line {number}: {error}") from error
    while fields and not fields[-1].strip():
        fields.pop()
    if len(fields) > MAX_SIDE + 1:
        raise HeadstartError(f"{path} {lines.TOO_LARGE}")
    return (number, fields) if fields else None


def _unambiguous(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows, unless they have both decimal commas and what may be thousands after a point."""
    commas, doubt = False, ""
    for number, fields in rows:
        text = " ".join(fields)
        commas = commas or "," in text
        if not doubt and (found := _POINTED.search(text)):
            doubt = f"{path}, line {number}: {found[0]} may be a decimal or thousands; write it without the point"
        if commas and doubt:
            raise HeadstartError(doubt)
        yield number, fields


def _heading(path: Path, top: list[Row]) -> int:
    """How many rows stand above the costs: titles, and a header of names or of column numbers."""
    names = len(list(itertools.takewhile(_are_names, (fields for _, fields in top))))
    if names == len(top):
        raise HeadstartError(f"{path} has no row of numbers")
    if names + 1 == len(top):
        return names
    (number, first), (_, second) = top[names : names + 2]
    if _number(first[0]) is None:
        return names + (_counts(first[1:]) and (not first[0] or not _counts(second[1:])))
    named = names and len(top[names - 1][1]) == len(first)
    return names + (not named and _are_numbering(first, second, f"{path}, line {number}"))


def _has_index(path: Path, header: list[str], body: list[list[str]]) -> bool:
    """Whether the first column labels the rows."""
    if len(body[0]) < 2:
        return False
    first, second = ([fields[min(column, len(fields) - 1)] for fields in body] for column in (0, 1))
    if not any(first) or (len(first) > 1 and _are_names(first)):
        return True
    if len(header) == len(body[0]):
        if _INDEX.fullmatch(header[0].strip()):
            return True
        if header[0].rstrip(string.digits) == header[1].rstrip(string.digits):  # V1, V2, ...: a column like the rest
            return False
    if len(header) == len(body[0]) - 1 and _counts(first):  # R leaves the corner out
        return True
    return _are_numbering(first, second, f"{path}, first column")


def _are_names(fields: list[str]) -> bool:
    words = [field for field in fields if field]
    return all(_number(word) is None for word in words) and len(set(words)) == len(words)


def _counts(fields: list[str]) -> bool:
    """Whether these read 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(
        [field.strip() for field in fields] == [str(at + first) for at in range(len(fields))] for first in (0, 1)
    )


def _are_numbering(fields: list[str], beside: list[str], place: str) -> bool:
    """Whether a row or column that could hold costs only numbers the others. Costs rarely count up for long."""
    if len(fields) < 3 or not _counts(fields):
        return False
    with np.errstate(invalid="ignore"):  # from one wall to the next
        rises = np.diff(np.array([_number(field) for field in beside], float))
    if len(fields) < 5 or (len(set(rises)) == 1 and rises[0] > 0):
        raise HeadstartError(
            f"{place}: {', '.join(fields[:3])} may be labels or costs; "
            f"delete them if they are labels, or write the first as {fields[0].strip()}.0 if they are costs"
        )
    return True


def _number(field: str) -> float | None:
    text = field.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return np.inf if text.lower() in _WALLS else float(text)
    except ValueError:
        return None


def _cost(field: str, separator: str, place: str, cell: tuple[int, int]) -> float:
    if separator != ";" and _THOUSANDS.fullmatch(field):
        raise HeadstartError(f"{place}: {field!r} at {cell} may be a decimal or thousands; write it without the comma")
    if (cost := _number(field)) is None:
        raise HeadstartError(f"{place}: {field[:40]!r} at {cell} is not a number; give a cost, or inf for a wall")
    return cost
