"""A policy as an ONNX model: one step of a batch of episodes, with the reservoir's state passed in and out."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.reservoir.actions import action_ranges
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.tasks.interface import MASK_KEY, Field, Interface, Slot

try:
    import onnx
except ImportError as error:
    raise HeadstartError("exporting needs ONNX; install it with `pip install onnx`") from error

OPSET, IR_VERSION = 13, 7  # old enough for most runtimes
COARSE = 1e-3  # an error in a scaled input that is too large to accept from float32


def to_onnx(policy: ReservoirPolicy) -> bytes:
    """The model's file: `observation`, `state` and any `mask` go in; `action`, `next_state` and `values` come out."""
    graph, interface, network = _Graph(), policy.interface, policy.network
    scaled, given = _inputs(graph, policy)
    values, state = _step(graph, network, scaled, graph.input("state", np.float32, network.units))

    choices = _choose(graph, interface, _masked(graph, policy, values, given)) if interface.groups else ""
    steered = _steer(graph, interface, network.squashed, values) if interface.continuous else ""
    if network.hears_actions:
        others = graph.columns(state, network.outputs, network.units)
        state = graph.node("Concat", *_levels(graph, interface, choices, steered), others, axis=1)

    layout = interface.slots or Slot(interface.action_dtype, shape=interface.action_shape)
    for name, slot in _pieces("action", layout):
        shape = slot.shape or ()
        piece = graph.node("Reshape", _piece(graph, interface, slot, choices, steered), np.array([-1, *shape]))
        graph.output(name, piece, slot.kind, *shape)
    graph.output("next_state", state, np.float32, network.units)
    graph.output("values", values, np.float32, network.outputs)
    return graph.model({"inputs": interface.inputs, "actions": interface.actions, "lineage": policy.lineage})


def _inputs(graph: "_Graph", policy: ReservoirPolicy) -> tuple[str, dict[Field, str]]:
    """The scaled inputs, and each field before scaling. A field is one input of the model."""
    given, scaled, first = {}, [], 0
    for field in policy.interface.fields:
        name, own = ".".join(map(str, ["observation", *field.path])), slice(first, first + field.size)
        scaler, sample = Scaler(policy.scaler.centre[own], policy.scaler.gain[own]), policy.transitions.inputs[:, own]
        coarse = (np.abs(sample - sample.astype(np.float32)) * scaler.gain > COARSE).any()
        if field.choices:
            given[field] = _one_hot(graph, graph.input(name, np.int64, len(field.choices)), field.choices)
        else:
            given[field] = graph.input(name, np.float64 if coarse else np.float32, field.size)
        if coarse:
            centred = graph.cast(graph.node("Sub", given[field], scaler.centre), np.float32)
        else:  # some runtimes have no float64
            head = scaler.centre.astype(np.float32)
            tail = (scaler.centre - head).astype(np.float32)
            centred = graph.node("Sub", graph.node("Sub", given[field], head), tail)
        scaled.append(graph.node("Mul", centred, scaler.gain))
        first += field.size
    return graph.node("Concat", *scaled, axis=1), given


def _one_hot(graph: "_Graph", chosen: str, ranges: Sequence[tuple[int, int]]) -> str:
    """Each choice has a first value and a count."""
    places = np.arange(len(ranges)).repeat([count for _, count in ranges])
    options = np.concatenate([first + np.arange(count) for first, count in ranges])
    return graph.cast(graph.node("Equal", graph.node("Gather", chosen, places, axis=1), options), np.float32)


def _step(graph: "_Graph", network: Network, scaled: str, state: str) -> tuple[str, str]:
    """The paper's equations 1 and 2: the readout, and the new state."""

    def layer(weights: np.ndarray, units: str) -> str:
        return graph.node("Gemm", graph.node("Concat", scaled, units, axis=1), weights[:, 1:].T, weights[:, 0])

    if network.units:
        state = graph.node("Tanh", layer(network.weights[network.outputs :], state))
    return layer(network.w_out, state), state


def _masked(graph: "_Graph", policy: ReservoirPolicy, values: str, given: dict[Field, str]) -> str:
    """The choices' values, with minus infinity for those that a mask rules out."""
    count = sum(policy.interface.groups)
    values = graph.columns(values, 0, count)
    if carried := given.get(Field((MASK_KEY,), count)):
        mask = graph.cast(carried, bool)
    elif policy.lineage[-1].get("masked"):
        mask = graph.input("mask", bool, count)
    else:
        return values
    return graph.node("Where", mask, values, np.array(-np.inf, np.float32))


def _choose(graph: "_Graph", interface: Interface, values: str) -> str:
    """The best action of each group. Short groups are padded with their last action, which loses the tie."""
    sizes = np.array(interface.groups)[:, None]
    rows = sizes.cumsum(0) - sizes + np.minimum(np.arange(sizes.max()), sizes - 1)
    return graph.node("ArgMax", graph.node("Gather", values, rows, axis=1), axis=2, keepdims=0)


def _steer(graph: "_Graph", interface: Interface, squashed: bool, values: str) -> str:
    """Each continuous readout, stretched from [-1, 1] to its action's range."""
    centre, half, low, high = action_ranges(interface).T.astype(np.float32)
    level = graph.columns(values, sum(interface.groups), len(interface.actions))
    stretched = graph.node("Mul", graph.node("Tanh", level) if squashed else level, half)
    return graph.clip(graph.node("Add", stretched, centre), low, high)


def _levels(graph: "_Graph", interface: Interface, choices: str, steered: str) -> Iterator[str]:
    """What the action units are set to."""
    if choices:
        yield _one_hot(graph, choices, [(0, size) for size in interface.groups])
    if steered:
        centre, half, _, _ = action_ranges(interface).T.astype(np.float32)
        one = np.ones_like(half)
        yield graph.clip(graph.node("Div", graph.node("Sub", steered, centre), half), -one, one)


def _pieces(name: str, slot: Slot) -> Iterator[tuple[str, Slot]]:
    """Each piece of the action that holds numbers is one output of the model."""
    if slot.kind not in ("dict", "tuple"):
        yield name, slot
    for inner in slot.inner:
        yield from _pieces(f"{name}.{inner.key}", inner)


def _piece(graph: "_Graph", interface: Interface, slot: Slot, choices: str, steered: str) -> str:
    """That piece of the action, in its own type."""
    parts, groups = slot.parts, len(interface.groups)
    low, high = interface.action_low[parts], interface.action_high[parts]
    if slot.first < groups:
        piece = graph.node("Add", graph.columns(choices, parts.start, parts.stop), low.astype(np.int64))
        return graph.cast(piece, slot.kind)
    piece = graph.columns(steered, parts.start - groups, parts.stop - groups)
    piece = graph.cast(piece if np.dtype(slot.kind).kind == "f" else graph.node("Round", piece), slot.kind)
    return graph.clip(piece, low, high) if slot.kind == "float64" else piece  # a rounded bound may lie outside


class _Graph:
    """An ONNX graph under construction. Its tensors are passed around by name, and have the batch first."""

    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="policy")

    def input(self, name: str, dtype: Any, size: int) -> str:
        self._graph.input.append(onnx.helper.make_tensor_value_info(name, _type(dtype), ["batch", size]))
        return name

    def output(self, name: str, tensor: str, dtype: Any, *shape: int) -> None:
        self._graph.node.append(onnx.helper.make_node("Identity", [tensor], [name]))
        self._graph.output.append(onnx.helper.make_tensor_value_info(name, _type(dtype), ["batch", *shape]))

    def node(self, operator: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"{operator}_{len(self._graph.node)}"
        self._graph.node.append(onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.node("Cast", tensor, to=_type(dtype))

    def columns(self, tensor: str, start: int, stop: int) -> str:
        return self.node("Slice", tensor, np.array([start]), np.array([stop]), np.array([1]))

    def clip(self, tensor: str, low: np.ndarray, high: np.ndarray) -> str:
        return self.node("Min", self.node("Max", tensor, low), high)

    def model(self, metadata: dict[str, Any]) -> bytes:
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        model = onnx.helper.make_model(
            self._graph, producer_name="headstart", opset_imports=opsets, ir_version=IR_VERSION
        )
        onnx.helper.set_model_props(model, {name: json.dumps(value) for name, value in metadata.items()})
        return model.SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name


def _type(dtype: Any) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
