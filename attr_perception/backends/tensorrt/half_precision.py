"""An FP32 ONNX graph rewritten to compute in FP16 where that is safe, for TensorRT's strong typing.

FP16 starts at a layer with weights and goes on through simple operators for as long as all their inputs are FP16.
All else stays FP32: inputs and outputs, the masks' pyramid and its reciprocal, geometry, reductions, divisions,
softmax, and MatMul, which is how the networks pool under a gate.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CONVOLUTIONS = {"Conv", "ConvTranspose"}
LAYERS = {*CONVOLUTIONS, "Gemm"}
FOLLOWERS = {
    "Add", "Sub", "Mul", "Concat", "Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh",
    "MaxPool", "Flatten", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice", "Split", "Identity", "Shape",
}  # fmt: skip
NOT_PICTURES = {"masks", "geometry", "category", "boxes"}
LARGEST_HALF = float(np.finfo(np.float16).max)
SMALLEST_HALF = float(np.finfo(np.float16).tiny)


def prepare_graph(content: bytes, half: bool) -> onnx.ModelProto:
    model = onnx.load_model_from_string(content)
    foreign = {node.domain for node in model.graph.node} - {"", "ai.onnx"}
    if foreign or model.functions:
        raise ValueError(f"it uses operators that are not standard ONNX: {', '.join(sorted(foreign))}")
    _cast_bytes_first(model.graph)
    del model.graph.value_info[:]
    if half:
        model = onnx.shape_inference.infer_shapes(model)
        _Converter(model.graph).convert()
    return model


def _cast_bytes_first(graph: onnx.GraphProto) -> None:
    """TensorRT 10 takes UINT8 only straight into a cast."""
    names = [tensor.name for tensor in graph.input if tensor.type.tensor_type.elem_type == TensorProto.UINT8]
    for node in graph.node:
        node.input[:] = [f"{name}/float" if name in names else name for name in node.input]
    for name in names:
        graph.node.insert(0, helper.make_node("Cast", [name], [f"{name}/float"], to=TensorProto.FLOAT))


class _Converter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._constants |= {
            node.output[0]: node.attribute[0].t
            for node in graph.node
            if node.op_type == "Constant" and node.attribute[0].name == "value"
        }
        described = (*graph.input, *graph.value_info, *graph.output)
        self._floats = {entry.name for entry in described if entry.type.tensor_type.elem_type == TensorProto.FLOAT}
        self._floats |= {name for name, tensor in self._constants.items() if tensor.data_type == TensorProto.FLOAT}
        self._from_pictures = {tensor.name for tensor in graph.input} - NOT_PICTURES
        self._computed_in_half: set[str] = set()
        self._converted: set[str] = set()
        self._nodes: list[onnx.NodeProto] = []

    def convert(self) -> None:
        graph = self._graph
        for node in graph.node:
            if node.op_type != "Shape" and self._from_pictures.intersection(node.input):
                self._from_pictures.update(node.output)
            if self._runs_in_half(node):
                self._computed_in_half.update(self._floats.intersection(node.output))
                node.input[:] = [self._as_half(name) if name in self._floats else name for name in node.input]
                node.output[:] = [_half_name(name) if name in self._floats else name for name in node.output]
            else:
                for name in node.input:
                    self._restore(name)
            self._nodes.append(node)
        for output in graph.output:
            self._restore(output.name)
        used = {name for node in self._nodes for name in node.input} | {output.name for output in graph.output}
        weights = [tensor for tensor in graph.initializer if tensor.name in used]
        graph.CopyFrom(helper.make_graph(self._nodes, graph.name, graph.input, graph.output, weights))

    def _runs_in_half(self, node: onnx.NodeProto) -> bool:
        floats = [name for name in node.input if name in self._floats]
        computed = [name for name in floats if name not in self._constants]
        is_typed = node.op_type == "Shape" or self._floats.issuperset(node.output)
        if not computed or not is_typed:
            return False
        if node.op_type in LAYERS:
            weight = self._constants.get(node.input[1])
            if weight is None:
                return False
            widens_a_mask = node.op_type in CONVOLUTIONS and weight.dims[0] > 1
            wanted = widens_a_mask or node.input[0] in self._from_pictures
        else:
            wanted = node.op_type in FOLLOWERS and self._computed_in_half.issuperset(computed)
        return wanted and all(self._fits(name) for name in floats if name in self._constants)

    def _fits(self, constant: str) -> bool:
        largest = np.abs(numpy_helper.to_array(self._constants[constant])).max(initial=0)
        return bool(largest == 0 or SMALLEST_HALF <= largest <= LARGEST_HALF)

    def _as_half(self, name: str) -> str:
        if name not in self._computed_in_half and name not in self._converted:
            self._converted.add(name)
            if name in self._constants:
                values = numpy_helper.to_array(self._constants[name]).astype(np.float16)
                self._graph.initializer.append(numpy_helper.from_array(values, _half_name(name)))
            else:
                self._nodes.append(helper.make_node("Cast", [name], [_half_name(name)], to=TensorProto.FLOAT16))
        return _half_name(name)

    def _restore(self, name: str) -> None:
        if name in self._computed_in_half and name not in self._converted:
            self._converted.add(name)
            self._nodes.append(helper.make_node("Cast", [_half_name(name)], [name], to=TensorProto.FLOAT))


def _half_name(name: str) -> str:
    return f"{name}/half"
