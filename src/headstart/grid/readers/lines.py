"""The lines of a text file that holds a map."""

from collections.abc import Iterator
from pathlib import Path

from headstart.core.errors import HeadstartError
from headstart.grid.cells import MAX_SIDE

_MAX_LINE = 32 * MAX_SIDE  # characters: the widest row, with every number in full precision
_MAX_LINES = 100_000  # the longest scenarios have about a tenth of that

TOO_LARGE = f"is above the limit of {MAX_SIDE} x {MAX_SIDE} cells; crop or shrink it"


def numbered(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number from 1. Only one is in memory at a time."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
            if "\0" in line:
                raise HeadstartError(f"{path} is not UTF-8 text; save it as that")
            if len(line) == _MAX_LINE or number > _MAX_LINES:
                raise HeadstartError(f"{path} {TOO_LARGE}")
            if not line.isspace():
                yield number, line.rstrip("\n")
