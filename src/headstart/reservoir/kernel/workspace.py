"""The kernel's whole memory: one float32 array with a column for each lane, cut into named sections of rows."""

from typing import Any, NamedTuple

from numba.extending import register_jitable

from headstart.core.jit import OPTIONS
from headstart.reservoir.kernel.lanes import BLOCK, TILE

# The rows of `Workspace.status`.
(
    REWARD,  # of the last step
    TERMINATED,  # 1 if the last step reached a terminal state
    CLOCK,  # steps so far in the episode
    TOTAL,  # rewards so far in the episode
    KEY,  # of the episode's random numbers
    COUNTER,  # the task's random counter
    VALUE,  # of the last action, when it was chosen
    RATE,  # SARSA's step size
    DISCOUNT,
    EPSILON,
    NOISE,
    FAULT,  # 0 until an input is not finite
    FENCE,  # NaN until a task writes outside its lists
    STATUS_ROWS,
) = range(14)
# The rows of `Workspace.traits`: the network's own size, beyond which it is padded with zeros, and two flags.
UNITS, SQUASHED, HEARS_ACTIONS, TRAITS = range(4)


class Shape(NamedTuple):
    """What the agent needs to know of a task."""

    inputs: int
    ends: Any  # for each part of an action, the readout row after its last
    masked: bool
    groups: int  # the first parts are choices; each of the others is one row, whose value is the action
    state: int = 0  # the size of a compiled task's state


class Workspace(NamedTuple):
    """The sections: arrays in Python, and `Rows` in compiled code."""

    shape: Shape
    stride: int  # the length of a row of the weight matrix
    size: int  # rows in all
    status: Any
    inputs: Any
    action: Any
    allowed: Any  # 1 or 0 for each readout row
    state: Any
    traits: Any  # of the lane's network
    last_action: Any
    values: Any  # the readout
    centre: Any  # the scaler
    gain: Any
    ranges: Any  # centre, half-width, low and high of each continuous action
    features: Any  # 1, the scaled inputs, the units
    previous: Any  # the features when the last action was chosen
    sums: Any
    weights: Any  # the readout's rows, then the units' in blocks of BLOCK rows, each block column by column


@register_jitable(forceinline=True, **OPTIONS)
def lay_out(cells: Any, shape: Shape, capacity: int) -> Workspace:
    """Cut `cells` into sections, for networks of up to `capacity` units.

    What a task touches comes first, at offsets that do not depend on the capacity: the compiler needs that to prove
    that a loop over lanes is safe to vectorise.
    """
    parts, outputs, stride = len(shape.ends), shape.ends[-1], 1 + shape.inputs + capacity
    action = STATUS_ROWS + shape.inputs
    allowed = action + parts
    state = allowed + outputs
    traits = state + shape.state
    last_action = traits + TRAITS
    values = last_action + parts
    centre = values + outputs
    gain = centre + shape.inputs
    ranges = gain + shape.inputs
    features = ranges + 4 * (parts - shape.groups)
    previous = features + stride
    sums = previous + stride
    weights = sums + (capacity + TILE - 1) // TILE * TILE
    size = weights + (outputs + (capacity + BLOCK - 1) // BLOCK * BLOCK) * stride
    return Workspace(
        shape,
        stride,
        size,
        cells[0:STATUS_ROWS],
        cells[STATUS_ROWS:action],
        cells[action:allowed],
        cells[allowed:state],
        cells[state:traits],
        cells[traits:last_action],
        cells[last_action:values],
        cells[values:centre],
        cells[centre:gain],
        cells[gain:ranges],
        cells[ranges:features],
        cells[features:previous],
        cells[previous:sums],
        cells[sums:weights],
        cells[weights:size],
    )
