"""Mappings that need no transitions: the user's, the paper's, and those that follow from names."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from headstart.core.errors import HeadstartError
from headstart.mappings.mapping import Copy, Link, Mapping, kinds
from headstart.reservoir.actions import action_ranges
from headstart.tasks.interface import Interface

_CAR_INPUTS = {"x": "x", "y": "x", "vx": "vx", "vy": "vx"}
_CAR_ACTIONS = {"neutral": "neutral", "west": "left", "east": "right", "south": "left", "north": "right"}
_JOBS = {
    f"type{target}_age{age}": f"type{source}_age{age}"
    for target, source in ((1, 1), (2, 1), (3, 3), (4, 3))
    for age in (0, 50, 100, 150)
}


def _links(pairs: Iterable[tuple[str, str]], scale: float = 1) -> tuple[Link, ...]:
    return tuple(Link(target, source, scale) for target, source in pairs)


# The reservoir paper's. With half as many jobs of each type, a count means twice as much.
_PUBLISHED = (
    Copy(_links(_CAR_INPUTS.items()), _links(_CAR_ACTIONS.items())),
    Copy(_links([("x", "x"), ("y", "x")]), _links(_CAR_ACTIONS.items())),
    Copy(_links(_JOBS.items(), scale=2), _links(_JOBS.items())),
)


def by_name(source: Interface, target: Interface) -> Copy:
    """Link what has the same real name. Without names, inputs or actions of equal number link in order."""
    inputs = _same(source.inputs, target.inputs, source.named_inputs and target.named_inputs)
    actions = _same(source.actions, target.actions, source.named_actions and target.named_actions)
    return Copy(inputs, tuple(link for link in actions if not _crosses(link, source, target)))


def _crosses(link: Link, source: Interface, target: Interface) -> bool:
    """Does it join a discrete action to a continuous one?"""
    return (link.source in kinds(source)[1]) != (link.target in kinds(target)[1])


def _same(sources: tuple[str, ...], targets: tuple[str, ...], named: bool) -> tuple[Link, ...]:
    if named:
        known = set(sources)
        return _links((name, name) for name in targets if name in known)
    return _links(zip(targets, sources, strict=True)) if len(sources) == len(targets) else ()


def given(source: Interface, target: Interface, inputs: dict[str, str], actions: dict[str, str]) -> Mapping:
    """The user's TARGET=SOURCE pairs, on top of what links by a real name, or in order where they give none."""
    named_inputs = source.named_inputs and target.named_inputs
    named_actions = source.named_actions and target.named_actions
    input_links = _completed("input", inputs, source.inputs, target.inputs, named_inputs)
    if not actions and bool(source.groups) != bool(target.groups):
        return Mapping((Copy(input_links, ()),))
    links = _completed("action", actions, source.actions, target.actions, named_actions)
    return Mapping((Copy(input_links, tuple(_levelled(link, source, target) for link in links)),))


def _levelled(link: Link, source: Interface, target: Interface) -> Link:
    """A discrete action stands for the high end of a continuous one, or for the low end after a minus sign."""
    low = link.source not in source.actions and link.source.startswith("-")
    link = replace(link, source=link.source[1:], scale=-1.0) if low else link
    if not _crosses(link, source, target):
        return link
    side, name = (source, link.source) if link.source in kinds(source)[1] else (target, link.target)
    centre, half = action_ranges(side)[kinds(side)[1].index(name), :2].tolist()
    return replace(link, scale=centre + link.scale * half)


def _completed(
    what: str, pairs: dict[str, str], sources: tuple[str, ...], targets: tuple[str, ...], named: bool
) -> tuple[Link, ...]:
    if not (pairs or named):
        return _links(zip(targets, sources, strict=False))
    shared = {link.target: link.source for link in _same(sources, targets, named)} if named else {}
    if not (pairs or shared):
        raise HeadstartError(f"no {what} has the same name in both tasks; give --{what} TARGET=SOURCE too")
    return _links((shared | {str(new): str(old) for new, old in pairs.items()}).items())


def declared(source: Interface, target: Interface, own: Mapping | None) -> Mapping | None:
    """The user's mapping, else the paper's if it joins exactly these inputs and actions."""
    if own:
        return own
    names = [set(part) for part in (source.inputs, target.inputs, source.actions, target.actions)]
    for copy in _PUBLISHED:
        ends = [
            {getattr(link, end) for link in links}
            for links in (copy.inputs, copy.actions)
            for end in ("source", "target")
        ]
        if ends == names:
            return Mapping((copy,))
    return None


def required(source: Interface, target: Interface, own: Mapping | None, method: str) -> Mapping:
    """The declared mapping, else the one by name."""
    copy = by_name(source, target)
    if mapping := declared(source, target, own) or (copy.inputs and copy.actions and Mapping((copy,))):
        return mapping
    raise HeadstartError(
        f"the method {method} needs to know which of the source's inputs and actions the target's stand for; "
        "give --input TARGET=SOURCE and --action TARGET=SOURCE, or use the method auto"
    )


def split(mapping: Mapping) -> Mapping:
    """Give each group of target inputs a copy of its own: the i-th link to each source input or action is in copy i.

    What has only one link is shared. A source action with one link is taken to do nothing, so that is what one copy's
    actions are worth to the others.
    """
    if len(mapping.copies) > 1:
        return mapping
    inputs, actions = (_by_source(links) for links in (mapping.copies[0].inputs, mapping.copies[0].actions))
    idle = next((links[0] for links in actions if len(links) == 1), None)
    copies = []
    for i in range(max(map(len, inputs), default=1)):
        own = [links[i % len(links)] for links in actions]
        others = [link for links in actions for link in links if link not in own]
        rest = [replace(link, source=idle.source) for link in others] if idle else []
        copies.append(Copy(tuple(links[i % len(links)] for links in inputs), (*own, *rest)))
    return Mapping(tuple(copies)) if len(copies) > 1 else mapping


def _by_source(links: tuple[Link, ...]) -> list[list[Link]]:
    groups = defaultdict(list)
    for link in links:
        groups[link.source].append(link)
    return list(groups.values())
