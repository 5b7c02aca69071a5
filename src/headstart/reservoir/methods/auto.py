"""The default: every plausible start, for a race to decide between."""

from headstart.reservoir.mapping import Mapping
from headstart.reservoir.methods.handover import Handover
from headstart.reservoir.methods.names import by_name
from headstart.reservoir.start import Start


def auto(handover: Handover) -> list[Start]:
    """The candidates, the likeliest first and scratch last."""
    copy = by_name(handover.source.interface, handover.task.interface)
    return [handover.wired("by name", Mapping((copy,))), Start("scratch", handover.blank())]
