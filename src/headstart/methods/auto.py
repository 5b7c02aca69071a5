"""The default: every plausible start, for selection to choose among."""

from dataclasses import replace

from headstart.learners.base import WarmStart
from headstart.mappings.mapping import Mapping
from headstart.methods.context import TransferContext
from headstart.methods.names import by_name, split
from headstart.reservoir.network import MAX_UNITS

ALIKE = 0.5  # the least that a related source's model foretells of the target, as a share of what it does at home


def auto(context: TransferContext) -> list[WarmStart]:
    """The candidates, the likeliest first. There are none from a source that looks unrelated."""
    if given := context.mapping:
        if not any(copy.actions for copy in given.copies) and (learned := context.matches.mappings):
            given = Mapping(tuple(replace(copy, actions=learned[0].copies[0].actions) for copy in given.copies))
        names = {split(given): "composed"} | {given: "your mapping"}
        return [context.wired(names[mapping], mapping) for mapping in reversed(names)]
    starts = [
        context.wired(name, mapping, learned=name not in ("by name", "in order"))
        for mapping, name in _named(context).items()
        if len(mapping.copies) == 1 or len(mapping.copies) * context.source.network.units < MAX_UNITS // 2
    ]
    unlike = context.matches.compared and context.matches.dynamics < ALIKE
    return [replace(start, foreign=unlike and start.name != "by name") for start in starts]


def _named(context: TransferContext) -> dict[Mapping, str]:
    """Real names come first if they link the whole source. If they link the whole target too, one rival is enough."""
    source, target = context.interfaces
    in_order, copy = Mapping.identity(source, target), by_name(source, target)
    found = {mapping: "composed" if len(mapping.copies) > 1 else "learned" for mapping in context.matches.mappings}
    if in_order in found:
        found[in_order] = "in order"
    if source.named_inputs and target.named_inputs and copy.inputs:
        named = Mapping((replace(copy, actions=copy.actions or in_order.copies[0].actions),))
        whole = (len(copy.inputs), len(copy.actions)) == (len(source.inputs), len(source.actions))
        if whole:
            found = {named: ""} | (dict(list(found.items())[:1]) if named == in_order else found)
        if named.copies[0].actions:
            found[named] = "by name"
    return found
