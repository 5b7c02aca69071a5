"""Tables as spreadsheets, pandas and R save them: their rows, and the numbers in their cells."""

import contextlib
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError

SEPARATORS = "\t;|, "  # a later one may also stand inside the cells of an earlier one
MAX_CELL = 1 << 24  # RLlib writes whole histories into one
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")

_QUOTED = re.compile(r'(?<![^\t;|, \n])(?:"[^"]*")+')
_POINT = re.compile(r"[+-]?(?=\.?\d)(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?(e[+-]?\d+)?|[+-]?inf(inity)?|nan")
_COMMA = re.compile(r"[+-]?(?=,?\d)(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?|[+-]?inf(inity)?|nan")
_PLAIN = str.maketrans("\N{MINUS SIGN}(", "--", ") '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")


class Table:
    """A file of UTF-8 text, in cells. Its separator is the first that most lines have, since a title may hold any."""

    def __init__(self, path: Path, max_bytes: int = 256 << 20) -> None:
        self.path = path
        with self._reading(), path.open(encoding="utf-8-sig") as file:
            if path.stat().st_size > max_bytes:
                raise HeadstartError(f"{path} is over {max_bytes >> 20} MB, the limit")
            lines = [line.strip(" ") for line in _QUOTED.sub("", file.read(1 << 18)).splitlines()]
        counts = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
        enough = max(*counts.values(), 1) / 2
        self.separator = next((mark for mark, count in counts.items() if count > enough), ",")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, after the number of its line."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        with self._reading(), self.path.open(encoding="utf-8-sig") as file:
            reader = csv.reader(file, delimiter=self.separator, skipinitialspace=True)
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield reader.line_num, cells

    def numbers(self, cells: Sequence[str], place: Callable[[int], str], counts: bool = False) -> np.ndarray:
        """The cells' values, under the one decimal mark that fits them all; NaN where one is missing.

        `place(i)` says where cell i is, for an error. `counts` are whole, so that 1.500 among them is thousands.
        """
        grouping = counts or self.separator == ";"  # may a point stand between thousands, with no comma in sight?
        if not grouping or not any(re.search(r"\.\d{3}\s*$", cell) for cell in cells if "." in cell):
            with contextlib.suppress(ValueError):
                return np.array([cell or "nan" for cell in cells], float)
        texts = ["nan" if (text := cell.lower().translate(_PLAIN).strip()) in MISSING else text for cell in cells]
        point = [text.replace(",", "") if _POINT.fullmatch(text) else None for text in texts]
        comma = [text.replace(".", "").replace(",", ".") if _COMMA.fullmatch(text) else None for text in texts]
        readings = [np.array(reading, float) for reading in (point, comma) if None not in reading]
        if not readings:
            at = min(point, comma, key=lambda reading: reading.count(None)).index(None)
            raise HeadstartError(f"{place(at)}: {cells[at]!r:.40} is not a number like the others; correct it")
        if counts:
            return max(readings, key=np.nansum)
        differing = np.flatnonzero(np.nan_to_num(readings[0]) != np.nan_to_num(readings[-1]))
        fixed_decimals = all("." in text or not text[-1].isdigit() for text in texts)
        if len(differing) and (any("," in text for text in texts) or (grouping and not fixed_decimals)):
            raise HeadstartError(
                f"{place(int(differing[0]))}: the mark in {cells[differing[0]]!r} could be for decimals or thousands; "
                "save the numbers with commas between them, a decimal point and no grouping"
            )
        return readings[0]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HeadstartError(f"cannot read {self.path}: {error.strerror}") from error
        except (UnicodeError, csv.Error) as error:
            raise HeadstartError(f"{self.path} is not a table in UTF-8 ({error}); save it as CSV UTF-8") from error
