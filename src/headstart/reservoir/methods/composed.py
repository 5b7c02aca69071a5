"""A copy of the source network for each group of target inputs, such as each axis."""

from headstart.reservoir.methods.handover import Handover
from headstart.reservoir.methods.names import declared, required, split
from headstart.reservoir.start import Start


def composed(handover: Handover) -> list[Start]:
    """A target action's value is the sum, over the copies, of the value of what it does to that copy's group.

    The groups follow from the user's or the paper's mapping. Without one they are learned, or failing that, named.
    """
    if mapping := declared(handover):
        return [handover.wired("composed", split(mapping))]
    if handover.experience is None:
        return [Start("composed", handover.blank())]
    learned = max(handover.learned(), key=lambda mapping: len(mapping.copies), default=None)
    return [handover.wired("composed", learned or required(handover, "composed"))]
