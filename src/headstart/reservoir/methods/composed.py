"""A copy of the source network for each group of target inputs, such as each axis."""

from headstart.reservoir.methods.handover import Handover
from headstart.reservoir.methods.names import by_name, declared, required, split
from headstart.reservoir.start import Start


def composed(handover: Handover) -> list[Start]:
    """A target action's value is the sum, over the copies, of the value of what it does to that copy's group.

    The groups follow from the user's or the paper's mapping. Without one they are learned. If that finds only one
    group, real names for all of the source's inputs are the better guide.
    """
    if mapping := declared(handover):
        return [handover.wired("composed", split(mapping))]
    if handover.experience is None:
        return [Start("composed", handover.blank())]
    learned = max(handover.learned(), key=lambda mapping: len(mapping.copies), default=None)
    if learned and len(learned.copies) == 1 and _named_throughout(handover):
        learned = None
    return [handover.wired("composed", learned or required(handover, "composed"))]


def _named_throughout(handover: Handover) -> bool:
    source, target = handover.source.interface, handover.task.interface
    copy = by_name(source, target)
    return source.named_inputs and target.named_inputs and len(copy.inputs) == len(source.inputs) and bool(copy.actions)
