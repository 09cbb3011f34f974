"""Describes a small model, and writes it as a .tflite file."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers


@dataclass
class Tensor:
    """An input with its values, or an output, whose values only give its type."""

    values: np.ndarray
    scale: object = None
    zero: int = 0
    axis: int = 0
    constant: bool = False
    variable: bool = False
    # Axes that the file declares as 1 and leaves open.
    open_axes: tuple = ()


@dataclass
class Case:
    op: str
    inputs: list
    outputs: list
    # The name of the options table, less "Options", and its fields.
    options: tuple = ()
    custom: dict | None = None
    # In steps for integers, and as a fraction of the largest magnitude for floats.
    steps: int = 0
    fraction: float = 1e-5
    intermediates: list = field(default_factory=list)

    def fed(self):
        return [t for t in self.inputs if t is not None and not t.constant and not t.variable]


@dataclass
class Graph:
    """Cases that are joined by the Tensor objects they share."""

    nodes: list
    inputs: list
    outputs: list


def add_tensor(model, graph, tensor):
    entry = schema.TensorT()
    entry.shapeSignature = [-1 if axis in tensor.open_axes else n for axis, n in enumerate(tensor.values.shape)]
    entry.shape = [abs(n) for n in entry.shapeSignature]
    entry.type = getattr(schema.TensorType, tensor.values.dtype.name.upper())
    entry.isVariable = tensor.variable
    if tensor.scale is not None:
        entry.quantization = schema.QuantizationParametersT()
        entry.quantization.scale = np.atleast_1d(tensor.scale).tolist()
        entry.quantization.zeroPoint = [tensor.zero] * len(entry.quantization.scale)
        entry.quantization.quantizedDimension = tensor.axis
    if tensor.constant:
        entry.buffer = len(model.buffers)
        model.buffers.append(schema.BufferT())
        model.buffers[-1].data = np.frombuffer(tensor.values.tobytes(), np.uint8)
    tensors = graph.tensors
    entry.name = f"tensor{len(tensors)}"
    tensors.append(entry)
    return len(tensors) - 1


def add_node(model, case, index_of):
    node, code = schema.OperatorT(), schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, "CUSTOM" if case.custom else case.op)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.version = 2 if case.op == "BROADCAST_TO" else 1
    node.opcodeIndex = len(model.operatorCodes)
    model.operatorCodes.append(code)
    if case.custom:
        code.customCode, node.customOptions = case.op, list(flexbuffers.Dumps(case.custom))
    if case.options:
        name, fields = case.options
        node.builtinOptionsType = getattr(schema.BuiltinOptions, f"{name}Options")
        node.builtinOptions = getattr(schema, f"{name}OptionsT")(**fields)
    node.inputs = [index_of(t) for t in case.inputs]
    node.outputs = [index_of(t) for t in case.outputs]
    node.intermediates = [index_of(t) for t in case.intermediates]
    return node


def add_graph(model, graph):
    entry, indices = schema.SubGraphT(tensors=[]), {id(None): -1}

    def index_of(tensor):
        if id(tensor) not in indices:
            indices[id(tensor)] = add_tensor(model, entry, tensor)
        return indices[id(tensor)]

    entry.operators = [add_node(model, case, index_of) for case in graph.nodes]
    entry.inputs, entry.outputs = [index_of(t) for t in graph.inputs], [index_of(t) for t in graph.outputs]
    return entry


def serialize_graphs(*graphs):
    """The first is the main one."""
    model = schema.ModelT(version=3, buffers=[schema.BufferT()], operatorCodes=[])
    model.subgraphs = [add_graph(model, graph) for graph in graphs]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def serialize(case):
    return serialize_graphs(Graph([case], case.fed(), case.outputs))
