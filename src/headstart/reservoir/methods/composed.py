"""A copy of the source network for each group of target inputs, such as each axis."""

from headstart.reservoir.methods.handover import Handover
from headstart.reservoir.methods.names import required, split
from headstart.reservoir.start import Start


def composed(handover: Handover) -> list[Start]:
    """A target action's value is the sum, over the copies, of the value of what it does to that copy's group."""
    return [handover.wired("composed", split(required(handover, "composed")))]
