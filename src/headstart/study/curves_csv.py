"""`curves.csv`: written plainly, and read as spreadsheets, pandas and other libraries save it."""

import csv
import io
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.run import Curve
from headstart.study.trial import SCRATCH, Trial

# Each column's own name, then what other libraries call it.
COLUMNS = {
    "method": ("method", "methods", "algorithm", "algo"),
    "seed": ("seed", "seeds", "run"),
    "steps": ("steps", "step", "timesteps", "timestep"),
    "score": ("score", "scores", "return", "reward"),
}
MAX_BYTES = 256 << 20
MAX_METHODS = 50
MAX_NUMBER = 1e100  # its square is still finite
TITLE_LINES = 50

Row = tuple[int, str, str, str, str]  # the line's number, then the cells of COLUMNS

# Numbers with a decimal point or a decimal comma, each with or without the other mark between thousands.
_POINT = re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?(e[+-]?\d+)?", re.IGNORECASE)
_COMMA = re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?", re.IGNORECASE)
_FULL_WIDTH = {chr(ord(mark) + 0xFEE0): mark for mark in "0123456789+-.,"}
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" '") | _FULL_WIDTH)
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as a spreadsheet's accounting formats write it
_JOINERS = "\u200c\u200d"  # invisible, yet part of emoji and of some scripts
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def write(trials: dict[str, list[Trial]]) -> bytes:
    """One row for each point of each curve, at full precision."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for method, runs in trials.items():
        for trial in runs:
            points = zip(trial.curve.steps.tolist(), trial.curve.score.tolist(), strict=True)
            writer.writerows((method, trial.seed, steps, score) for steps, score in points)
    return text.getvalue().encode()


def read(path: Path) -> dict[str, list[Trial]]:
    """Each method's runs, scratch first. Rows and columns may come in any order, and other columns are ignored."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise HeadstartError(f"{path} is over {MAX_BYTES >> 20} MB, the limit; keep fewer points of each curve")
        with path.open(encoding="utf-8-sig") as file:
            rows = list(_rows(path, file.readlines()))
    except OSError as error:
        raise HeadstartError(f"cannot read {path}: {error.strerror}; give a study's folder or a CSV file") from error
    except (UnicodeError, csv.Error) as error:
        raise HeadstartError(f"{path} is not CSV in UTF-8 ({error}); save it as that") from error

    names = {SCRATCH: SCRATCH}  # the first spelling of each method
    runs: dict[str, dict[int | str, dict[float, float]]] = defaultdict(lambda: defaultdict(dict))
    columns = zip(rows, _numbers(path, rows, "steps"), _numbers(path, rows, "score"), strict=True)
    for (line, method, seed, *_), steps, score in columns:
        points = runs[names.setdefault(unicodedata.normalize("NFKC", method).casefold(), method)][_seed(seed)]
        if points.setdefault(steps, score) != score:
            raise HeadstartError(
                f"{path}, line {line}: {method} at seed {seed} already has another score at {steps:g} steps; "
                "give one row for each point, with the mean of its episodes"
            )
    if SCRATCH not in runs or not 2 <= len(runs) <= MAX_METHODS:
        raise HeadstartError(
            f"{path} must hold a baseline named scratch and 1 to {MAX_METHODS - 1} other methods, "
            f"but has {', '.join(list(runs)[:8]) or 'no rows'}; name the runs without transfer scratch"
        )
    return {name: [_trial(name, *run) for run in sorted(runs[name].items(), key=_order)] for name in names.values()}


def _rows(path: Path, lines: list[str]) -> Iterator[Row]:
    start, separator, header = _header(path, lines)
    places = [next(header.index(name) for name in names if name in header) for names in COLUMNS.values()]
    if twice := next((header[place] for place in places if header.count(header[place]) > 1), None):
        raise HeadstartError(f"{path} has two columns named {twice}; remove or rename one")
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        line = start + reader.line_num
        if not "".join(cells).strip(" \t`") or _names(cells) == header:
            continue
        method, seed, steps, score = wanted = [_visible(cells[place]) if place < len(cells) else "" for place in places]
        if cells[0].startswith("#"):
            if "" in wanted or not re.match(r"-?\d", score):
                continue
            raise HeadstartError(f"{path}, line {line}: it could be a comment or a point; remove the row, or its #")
        if "".join(cells[len(header) :]).strip():
            raise HeadstartError(
                f"{path}, line {line}: more cells than the header has; quote any that hold {separator!r}"
            )
        if "" in wanted:
            raise HeadstartError(
                f"{path}, line {line}: no {list(COLUMNS)[wanted.index('')]}; fill it in or remove the row"
            )
        yield line, method, seed, steps, score


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names all the columns under some separator: its number, that separator, and the names."""
    nearest = list(COLUMNS)
    for number, line in enumerate(lines[:TITLE_LINES], 1):
        for separator in ",;\t| ":
            header = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            missing = [column for column, names in COLUMNS.items() if not set(names) & set(header)]
            if not missing:
                return number, separator, header
            nearest = min(nearest, missing, key=len)
    raise HeadstartError(f"{path} has no column {', '.join(nearest)}; its header must name {', '.join(COLUMNS)}")


def _names(cells: list[str]) -> list[str]:
    return [_visible(cell).strip("# ").casefold() for cell in cells]


def _visible(cell: str) -> str:
    """What a person sees of a cell. Nothing that is left can steer a terminal."""
    if cell.isprintable():
        return cell.strip()
    spaced = " ".join(_COLOUR.sub("", cell).split())
    return "".join(mark for mark in spaced if mark.isprintable() or mark in _JOINERS).strip()


def _numbers(path: Path, rows: list[Row], column: str) -> list[float]:
    """A column's values, under the one decimal mark that fits them all."""
    place = 1 + list(COLUMNS).index(column)
    cells = [str(row[place]).translate(_PLAIN) for row in rows]
    cells = [found.expand(r"-\1\2") if (found := _NEGATIVE.fullmatch(cell)) else cell for cell in cells]
    point = [_number(cell.replace(",", "")) if _POINT.fullmatch(cell) else math.nan for cell in cells]
    comma = [_number(cell.replace(".", "").replace(",", ".")) if _COMMA.fullmatch(cell) else math.nan for cell in cells]
    readings = [values for values in (point, comma) if all(map(math.isfinite, values))]
    if not readings:
        values = max(point, comma, key=lambda values: sum(map(math.isfinite, values)))
        row = next(row for row, value in zip(rows, values, strict=True) if not math.isfinite(value))
        raise HeadstartError(f"{path}, line {row[0]}: {column} {row[place]!r:.40} is not a usable number; correct it")
    if column == "steps":  # counts are whole, so 1.000 beside 1.500 is a thousand
        grouped = all("." not in cell or re.fullmatch(r".*\.\d{3}", cell) for cell in cells)
        whole = [values for values in readings if grouped and all(value.is_integer() for value in values)]
        return max(whole or readings[:1], key=sum)
    if readings[0] != readings[-1] and any("," in cell for cell in cells):
        row = next(row for row, one, other in zip(rows, point, comma, strict=True) if one != other)
        raise HeadstartError(
            f"{path}, line {row[0]}: the comma in {row[place]!r} could mark decimals or thousands; "
            "save scores with a decimal point and no grouping"
        )
    return readings[0]


def _number(cell: str) -> float:
    try:
        return value if abs(value := float(cell)) <= MAX_NUMBER else math.nan
    except ValueError:
        return math.nan


def _seed(cell: str) -> int | str:
    """pandas writes 3 as 3.0 once a column has had a gap."""
    whole = re.fullmatch(r"(\d{1,30})([.,]0{1,2})?", cell)
    return int(whole[1]) if whole else cell


def _order(run: tuple[int | str, object]) -> tuple[bool, int | str]:
    return isinstance(run[0], str), run[0]


def _trial(method: str, seed: int | str, points: dict[float, float]) -> Trial:
    steps, score = np.array(sorted(points.items())).T
    return Trial(method, seed, Curve(steps, score))
