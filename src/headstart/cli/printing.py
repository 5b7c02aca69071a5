"""Results as text for people."""

from collections.abc import Iterable, Sequence
from typing import Any

MAX_LISTED = 40  # names; --json has them all


def lines(*parts: str | None, notes: Iterable[str] = ()) -> str:
    """Those that are not empty, then the notes."""
    return "\n".join([*filter(None, parts), *(f"Note: {note}" for note in notes)])


def table(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Columns, aligned on the left."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    padded = ("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(indent + row.rstrip() for row in padded)


def catalogue(tasks: list[dict[str, Any]]) -> str:
    """What `tasks` found."""
    rows = [
        (
            task["name"],
            task["inputs"],
            f"{task['actions']}{' continuous' * task['continuous']}",
            f"{task['max_steps']:,}",
            "compiled twin of Gymnasium's" * task["twin"],
        )
        for task in tasks
    ]
    others = "Any Gymnasium id, module:Id, path.py:Name or map file is a task too. `headstart show TASK` says more."
    return f"{table([('Task', 'Inputs', 'Actions', 'Time limit', ''), *rows])}\n\n{others}"


def description(facts: dict[str, Any]) -> str:
    """What `show` found."""
    if facts.get("kind") != "task":
        return table([row for name, value in facts.items() for row in _rows(name.replace("_", " "), value)])
    speed = f"{facts['steps_per_second']:,} steps a second in Python"
    return lines(
        f"{facts['name']}: at most {facts['max_steps']:,} steps an episode",
        f"Inputs ({len(facts['inputs'])}):",
        _listed(facts["inputs"], facts["input_ranges"]),
        f"Actions ({len(facts['actions'])}{', masked' * facts['masked']}):",
        _listed(facts["actions"], facts["action_ranges"]),
        f"{speed}; training uses its compiled form." if facts["compiled"] else f"{speed}.",
        "It repeats under a seed."
        if facts["repeats"]
        else "It does not repeat under a seed, so neither will its runs; draw random numbers from self.np_random.",
        notes=facts["notes"],
    )


def _listed(names: list[str], ranges: list[Any] | None) -> str:
    bounds = ranges or [None] * len(names)
    spans = [f"{_bound(span[0], '-inf')} to {_bound(span[1], 'inf')}" if span else "" for span in bounds]
    rest = f"  and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else None
    return lines(table(list(zip(names, spans, strict=True))[:MAX_LISTED], "  "), rest)


def _bound(value: float | None, missing: str) -> str:
    return missing if value is None else f"{value:.4g}"


def _rows(name: str, value: Any) -> list[tuple[str, str]]:
    """One row, or one for each of a list of records."""
    is_records = isinstance(value, list) and all(isinstance(part, dict) for part in value)
    return [("" if i else name, _value(part)) for i, part in enumerate(value if is_records else [value])]


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_value(part)}" for name, part in value.items() if part is not None)
    if isinstance(value, list | tuple):
        return ", ".join(map(_value, value[:MAX_LISTED])) + ", ..." * (len(value) > MAX_LISTED)
    return f"{round(value, 4):.15g}" if isinstance(value, float) else str(value)
