"""The default: every plausible start, for selection to choose among."""

from dataclasses import replace

from headstart.core.streams import stream
from headstart.learners.base import WarmStart
from headstart.mappings.mapping import Copy, Link, Mapping
from headstart.methods.context import TransferContext
from headstart.methods.names import by_name, split
from headstart.methods.paper import reservoir
from headstart.reservoir.network import MAX_UNITS


def auto(context: TransferContext) -> list[WarmStart]:
    """The candidates, the likeliest first. The paper's own mappings are not among them."""
    if given := context.mapping:
        names = {split(given): "composed"} | {given: "your mapping"}
        return [context.wired(names[mapping], mapping) for mapping in reversed(names)]

    found: dict[Mapping, str] = {}
    for mapping, name in _mappings(context):
        if len(mapping.copies) * context.source.network.units < MAX_UNITS // 2:
            repeats = sum(other.startswith(name) for other in found.values())
            found.setdefault(mapping, f"{name} #{repeats + 1}" if repeats else name)
    wired = [
        context.wired(name, mapping, not name.startswith(("by name", "in order"))) for mapping, name in found.items()
    ]
    return [*wired, *_reservoir_only(context)]


def _mappings(context: TransferContext) -> list[tuple[Mapping, str]]:
    """What names or positions suggest comes first if it links the whole source, and after what was learned if not."""
    source, target = context.source.interface, context.task.interface
    learned = [(mapping, "composed" if len(mapping.copies) > 1 else "learned") for mapping in context.learned()]
    copy = by_name(source, target)
    whole = (len(copy.inputs), len(copy.actions)) == (len(source.inputs), len(source.actions))
    name = "by name" if copy.inputs and source.named_inputs and target.named_inputs else "in order"
    copy = Copy(
        copy.inputs or tuple(map(Link, target.inputs, source.inputs)),
        copy.actions or tuple(map(Link, target.actions, source.actions)),
    )
    plain = [(Mapping((copy,)), name)] if bool(source.groups) == bool(target.groups) else []
    return plain + learned if whole else learned + plain


def _reservoir_only(context: TransferContext) -> list[WarmStart]:
    """The source's reservoir, with random input and readout weights as in the paper."""
    start, random = reservoir(context)[0], stream(context.seed, "reservoir only")
    for weights in start.network.w_in, start.network.w_out:
        weights[:] = random.uniform(-1, 1, weights.shape)
    return [replace(start, name="reservoir only", whole=True)] if start.network.units else []
