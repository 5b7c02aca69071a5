"""Builds the target's network from the source's along a mapping."""

from dataclasses import replace

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.mappings.mapping import Copy, Mapping
from headstart.reservoir.network import HOLD_GAIN, MAX_UNITS, Network, Scaler
from headstart.reservoir.workspaces import action_ranges
from headstart.tasks.interface import Interface

LINEAR = 0.1  # a change unit that feeds a source input stays about this near 0, where tanh is almost linear


@np.errstate(all="ignore")  # the result is checked
def wire(network: Network, source: Interface, target: Interface, mapping: Mapping, scaler: Scaler) -> Network:
    """The target's network. Linked inputs take the source's scaling with them, and the others get `scaler`'s."""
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
    wired = Network.blank(len(target.actions), Scaler(centre, gain))
    for k, slope in steepest.items():
        wired = wired.with_change(k, LINEAR * slope)
    if wired.units + len(mapping.copies) * network.units > MAX_UNITS:
        raise HeadstartError(f"the mapping would give more than {MAX_UNITS} units; use fewer copies")
    pairs = {k: 2 * place for place, k in enumerate(steepest)}
    for copy in mapping.copies:
        wired = _add_copy(wired, pairs, network, source, target, copy)
    if not (np.isfinite(wired.weights).all() and np.isfinite([centre, gain]).all() and gain.all()):
        raise HeadstartError("the mapping's scales or offsets are too large or too small for float32")
    return replace(wired, genes=None if pairs else network.genes)


def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def _add_copy(
    wired: Network, pairs: dict[int, int], network: Network, source: Interface, target: Interface, copy: Copy
) -> Network:
    """`pairs` gives the first of the two units that measure each input's change."""
    before, sources, targets = wired.units, _places(source.inputs), _places(target.inputs)
    wired = replace(wired.padded(before + network.units), roles=np.append(wired.roles, network.roles))
    units = 1 + wired.inputs  # the first unit's column

    # Each of the source's features as a sum of the target's: for the units, which see the last step's units, and for
    # the readout, which sees this step's.
    for_units = np.zeros((network.weights.shape[1], wired.weights.shape[1]))
    for_units[0, 0] = 1
    for_units[1 + network.inputs :, units + before :] = np.eye(network.units)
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
    if not copy.direct:
        for_readout[: 1 + network.inputs] = 0

    wired.weights[wired.outputs + before :] = network.weights[network.outputs :] @ for_units
    wired.w_out[:] += _readout(network, source, target, copy) @ for_readout
    return wired


def _readout(network: Network, source: Interface, target: Interface, copy: Copy) -> np.ndarray:
    """The copy's value of each target action, in terms of the source's features."""
    sources, targets = _places(source.actions), _places(target.actions)
    rows = np.zeros((len(targets), network.weights.shape[1]))
    if target.groups:
        linked = sorted({sources[link.source] for link in copy.actions})
        rows[:] = network.w_out[linked].mean(0) if linked else 0
    for link in copy.actions:
        j, k = sources[link.source], targets[link.target]
        rows[k] = network.w_out[j]
        if target.groups:
            rows[k, 0] += link.offset
        else:
            (centre, half), (new_centre, new_half) = action_ranges(source)[j, :2], action_ranges(target)[k, :2]
            rows[k] *= link.scale * half / new_half
            rows[k, 0] += (link.scale * centre + link.offset - new_centre) / new_half
    return rows
