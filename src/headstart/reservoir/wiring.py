"""Builds the target's network from the source's along a mapping."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.mappings.mapping import Copy, Mapping
from headstart.reservoir.actions import action_levels
from headstart.reservoir.network import ACTION, HOLD_GAIN, MAX_UNITS, Network, Scaler
from headstart.reservoir.readouts import ActionLinks
from headstart.tasks.interface import Interface
from headstart.tasks.transitions import Transitions

LINEAR = 0.1  # a change unit that feeds a source input stays about this near 0, where tanh is almost linear


class Wiring(NamedTuple):
    """A wired network, and how the units of each copy hear it."""

    network: Network
    heard: list[np.ndarray]  # (source features, target features): the first as sums of the second


def wire(
    network: Network,
    source: Interface,
    target: Interface,
    mapping: Mapping,
    scaler: Scaler,
    sample: Transitions | None = None,
) -> Network:
    """The target's network. Linked inputs take the source's scaling with them, and the others get `scaler`'s.

    Where discrete actions set continuous ones, `sample`, some of the source's steps, shows the size of its values.
    """
    return wiring(network, source, target, mapping, scaler, sample).network


@np.errstate(all="ignore")  # the result is checked
def wiring(
    network: Network,
    source: Interface,
    target: Interface,
    mapping: Mapping,
    scaler: Scaler,
    sample: Transitions | None = None,
) -> Wiring:
    """Its units are those that hear the action, if any, then those that measure changes, then each copy's."""
    mapping.check(source, target)
    sources, targets = _places(source.inputs), _places(target.inputs)
    links = [link for copy in mapping.copies for link in copy.inputs if link.scale]
    centre, gain = scaler.centre.copy(), scaler.gain.copy()
    for link in reversed(links):  # a target input's first link decides
        if not link.change:
            j, k = sources[link.source], targets[link.target]
            centre[k] = (network.scaler.centre[j] - link.offset) / link.scale
            gain[k] = network.scaler.gain[j] * abs(link.scale)

    steepest: dict[int, float] = {}
    for link in links:
        if link.change:
            k = targets[link.target]
            steepest[k] = max(steepest.get(k, 0), abs(link.scale) * network.scaler.gain[sources[link.source]] / gain[k])
    wired, ears = Network.blank(len(target.actions), Scaler(centre, gain)), len(target.actions) * network.hears_actions
    wired = replace(wired.padded(ears), roles=np.full(ears, ACTION))
    for k, slope in steepest.items():
        wired = wired.with_change(k, LINEAR * slope)
    if wired.units + len(mapping.copies) * np.count_nonzero(network.roles != ACTION) > MAX_UNITS:
        raise HeadstartError(f"the mapping would give more than {MAX_UNITS} units; use fewer copies")

    pairs, heard, features = {k: ears + 2 * place for place, k in enumerate(steepest)}, [], None
    for copy in mapping.copies:
        actions = ActionLinks(source, target, copy)
        if actions.steers and features is None and sample is not None and len(sample.clock):
            features = network.features(sample.inputs, sample.clock, action_levels(source, sample.actions))
        wired, for_units, for_readout = _with_copy(wired, pairs, network, source, target, copy, actions)
        wired.w_out[:] += actions.readout(network, features) @ for_readout
        heard.append(for_units)
    if not (np.isfinite(wired.weights).all() and np.isfinite([centre, gain]).all() and gain.all()):
        raise HeadstartError("the mapping's scales or offsets are too large or too small for float32")
    wired = replace(wired, genes=None if pairs else network.genes, squashed=network.squashed and source.continuous > 0)
    return Wiring(wired, [np.pad(part, ((0, 0), (0, wired.weights.shape[1] - part.shape[1]))) for part in heard])


def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def _with_copy(
    wired: Network,
    pairs: dict[int, int],
    network: Network,
    source: Interface,
    target: Interface,
    copy: Copy,
    actions: ActionLinks,
) -> tuple[Network, np.ndarray, np.ndarray]:
    """With the copy's units, and each of the source's features as a sum of the target's.

    The sums come twice: for the units, which see the last step's units, and for the readout, which sees this step's.
    `pairs` gives the first of the two units that measure each input's change.
    """
    before, sources, targets = wired.units, _places(source.inputs), _places(target.inputs)
    own = np.flatnonzero(network.roles != ACTION)
    wired = replace(wired.padded(before + len(own)), roles=np.append(wired.roles, network.roles[own]))
    units = 1 + wired.inputs  # the first unit's column

    for_units = np.zeros((network.weights.shape[1], wired.weights.shape[1]))
    for_units[0, 0] = 1
    for_units[1 + network.inputs + own, units + before :] = np.eye(len(own))
    changes = []
    for link in copy.inputs:
        j, k = sources[link.source], targets[link.target]
        centre, gain = float(network.scaler.centre[j]), float(network.scaler.gain[j])
        slope = link.scale * gain / wired.scaler.gain[k]
        level = 0 if link.change else link.scale * float(wired.scaler.centre[k])
        for_units[1 + j, 0] += (level + link.offset - centre) * gain
        if not link.change:
            for_units[1 + j, 1 + k] += slope
        elif slope:
            changes.append((1 + j, 1 + k, pairs[k], slope))
    for_readout = for_units.copy()
    for row, column, hold, slope in changes:
        for_units[row, [column, units + hold]] += slope, -slope / HOLD_GAIN
        for_readout[row, units + hold + 1] += slope / wired.w_in[hold + 1, column]
    if network.hears_actions:
        ears = np.ix_(1 + network.inputs + np.arange(network.outputs), np.r_[0, units : units + wired.outputs])
        for_units[ears] = actions.levels()
    if not copy.direct:
        for_readout[: 1 + network.inputs] = 0

    wired.weights[wired.outputs + before :] = network.weights[network.outputs + own] @ for_units
    return wired, for_units, for_readout
