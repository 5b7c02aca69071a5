"""A policy as an ONNX model: one step of a batch of episodes, with the reservoir's state passed in and out."""

import json
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.reservoir.actions import action_ranges
from headstart.reservoir.network import Network
from headstart.reservoir.policy import ReservoirPolicy
from headstart.tasks.interface import Field, Interface

try:
    import onnx
except ImportError as error:
    raise HeadstartError("exporting needs ONNX; install it with `pip install onnx`") from error

OPSET, IR_VERSION = 13, 7  # old enough for most runtimes


def to_onnx(policy: ReservoirPolicy) -> bytes:
    """The model's file: `observation`, `state` and any `mask` go in; `action`, `next_state` and `values` come out."""
    graph, interface, network = _Graph(), policy.interface, policy.network
    inputs = graph.node("Concat", *(_field(graph, field) for field in interface.fields), axis=1)
    values, state = _step(graph, network, inputs, graph.input("state", np.float32, network.units))
    if interface.groups:
        action = _choose(graph, interface, values, policy.lineage[-1].get("masked", False))
    else:
        action = _steer(graph, interface, values)
    shape = interface.action_shape or ()
    action = graph.cast(graph.node("Reshape", action, np.array([-1, *shape])), interface.action_dtype)
    graph.output("action", action, interface.action_dtype, *shape)
    graph.output("next_state", state, np.float32, network.units)
    graph.output("values", values, np.float32, network.outputs)
    return graph.model({"inputs": interface.inputs, "actions": interface.actions, "lineage": policy.lineage})


def _field(graph: "_Graph", field: Field) -> str:
    """One part of the observation is one input of the model. Choices are made one-hot inside."""
    name = ".".join(map(str, ["observation", *field.path]))
    if not field.choices:
        return graph.input(name, np.float32, field.size)
    places = np.arange(len(field.choices)).repeat([count for _, count in field.choices])
    options = np.concatenate([first + np.arange(count) for first, count in field.choices])
    chosen = graph.node("Gather", graph.input(name, np.int64, len(field.choices)), places, axis=1)
    return graph.cast(graph.node("Equal", chosen, options), np.float32)


def _step(graph: "_Graph", network: Network, inputs: str, state: str) -> tuple[str, str]:
    """The paper's equations 1 and 2: the readout, and the new state."""
    scaled = graph.node("Mul", graph.node("Sub", inputs, network.scaler.centre.astype(np.float32)), network.scaler.gain)

    def layer(weights: np.ndarray, units: str) -> str:
        return graph.node("Gemm", graph.node("Concat", scaled, units, axis=1), weights[:, 1:].T, weights[:, 0])

    if network.units:
        state = graph.node("Tanh", layer(network.weights[network.outputs :], state))
    return layer(network.w_out, state), state


def _choose(graph: "_Graph", interface: Interface, values: str, masked: bool) -> str:
    """The best allowed action of each group. Short groups are padded with their last action, which loses the tie."""
    if masked:
        mask = graph.input("mask", bool, len(interface.actions))
        values = graph.node("Where", mask, values, np.array(-np.inf, np.float32))
    sizes = np.array(interface.groups)[:, None]
    rows = sizes.cumsum(0) - sizes + np.minimum(np.arange(sizes.max()), sizes - 1)
    best = graph.node("ArgMax", graph.node("Gather", values, rows, axis=1), axis=2, keepdims=0)
    return graph.node("Add", best, interface.action_low.astype(np.int64))


def _steer(graph: "_Graph", interface: Interface, values: str) -> str:
    """Each readout, stretched from [-1, 1] to its action's range."""
    centre, half, low, high = action_ranges(interface).T.astype(np.float32)
    action = graph.node("Add", graph.node("Mul", values, half), centre)
    if np.dtype(interface.action_dtype).kind != "f":
        action = graph.node("Round", action)
    elif interface.action_dtype == "float64":  # a bound rounded to float32 may lie outside the space
        action, low, high = graph.cast(action, np.float64), interface.action_low, interface.action_high
    return graph.node("Min", graph.node("Max", action, low), high)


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
