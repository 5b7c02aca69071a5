"""A copy of the source network for each group of target inputs, such as each axis."""

from headstart.learners.base import WarmStart
from headstart.methods.context import TransferContext
from headstart.methods.names import by_name, declared, required, split


def composed(context: TransferContext) -> list[WarmStart]:
    """A target action's value is the sum, over the copies, of the value of what it does to that copy's group.

    The groups follow from the user's or the paper's mapping. Without one they are learned. If that finds only one
    group, real names for all of the source's inputs are the better guide.
    """
    if mapping := declared(*context.interfaces, context.mapping):
        return [context.wired("composed", split(mapping))]
    learned = max(context.matches.mappings, key=lambda mapping: len(mapping.copies), default=None)
    if learned and len(learned.copies) == 1 and _named_throughout(context):
        learned = None
    mapping = learned or required(*context.interfaces, context.mapping, "composed")
    return [context.wired("composed", mapping, learned=bool(learned))]


def _named_throughout(context: TransferContext) -> bool:
    source, target = context.source.interface, context.task.interface
    copy = by_name(source, target)
    return source.named_inputs and target.named_inputs and len(copy.inputs) == len(source.inputs) and bool(copy.actions)
