"""The error that users see, and the checks on arguments that every floor shares."""

import difflib
import numbers
from collections.abc import Collection
from typing import cast


class HeadstartError(Exception):
    """A user's mistake. The message is one line that names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(line.strip() for line in message.splitlines()))


def one_of(what: str, value: object, known: Collection[str]) -> str:
    """Return `value` if it is among the `known` names; otherwise list them, the likeliest first."""
    if isinstance(value, str) and value in known:
        return value
    names = list(dict.fromkeys([*difflib.get_close_matches(str(value), known, cutoff=0.5), *known]))
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    raise HeadstartError(f"unknown {what} {value!r}; choose from {listed}")


def whole(what: str, value: object, least: int = 1, most: int = 10**15) -> int:
    """Return `value` as an int if it is a whole number in range. `2e6` counts as one."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = cast(float, value)  # compared before it is converted, since a large int overflows a float
        if least <= number <= most and float(number).is_integer():
            return int(number)
    raise HeadstartError(f"{what} must be a whole number from {least:,} to {most:,}, not {value!r}")


def between(what: str, value: object, least: float, most: float) -> float:
    """Return `value` as a float if it is a number in range."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and least <= cast(float, value) <= most:
        return float(value)
    raise HeadstartError(f"{what} must be a number from {least:g} to {most:g}, not {value!r}")
