"""Describes a model of one operator, and writes it as a .tflite file."""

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


def add_tensor(model, tensor):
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
    tensors = model.subgraphs[0].tensors
    entry.name = f"tensor{len(tensors)}"
    tensors.append(entry)
    return len(tensors) - 1


def serialize(case):
    model, graph, node, code = schema.ModelT(), schema.SubGraphT(), schema.OperatorT(), schema.OperatorCodeT()
    model.version, model.buffers, model.subgraphs, model.operatorCodes = 3, [schema.BufferT()], [graph], [code]
    graph.tensors, graph.operators = [], [node]

    code.builtinCode = getattr(schema.BuiltinOperator, "CUSTOM" if case.custom else case.op)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.version = 2 if case.op == "BROADCAST_TO" else 1
    if case.custom:
        code.customCode, node.customOptions = case.op, list(flexbuffers.Dumps(case.custom))
    if case.options:
        name, fields = case.options
        node.builtinOptionsType = getattr(schema.BuiltinOptions, f"{name}Options")
        node.builtinOptions = getattr(schema, f"{name}OptionsT")(**fields)

    node.inputs = [-1 if t is None else add_tensor(model, t) for t in case.inputs]
    node.outputs = graph.outputs = [add_tensor(model, t) for t in case.outputs]
    node.intermediates = [add_tensor(model, t) for t in case.intermediates]
    fed = {id(t) for t in case.fed()}
    graph.inputs = [index for index, t in zip(node.inputs, case.inputs, strict=True) if id(t) in fed]

    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
