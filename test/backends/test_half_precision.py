"""The FP16 graphs, run by ONNX's reference implementation, which rounds to FP16 after every operator."""

import numpy as np
import onnx
import onnx.parser
import pytest
from backends_support import write_model
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from attr_perception.backends.onnx_runtime import OnnxRuntimeBackend
from attr_perception.backends.parity import differences, probe_inputs
from attr_perception.backends.tensorrt.half_precision import prepare_graph
from attr_perception.model.folder import OBJECTS_GRAPH, SCENE_GRAPH, Model

FP32_ONLY = {"Div", "Reciprocal", "ReduceSum", "ReduceMean", "AveragePool", "Softmax", "Log", "ArgMax", "MatMul"}


def converted(content):
    graph = onnx.shape_inference.infer_shapes(prepare_graph(content, half=True))
    onnx.checker.check_model(graph, full_check=True)
    halves = {entry.name for entry in graph.graph.value_info if entry.type.tensor_type.elem_type == TensorProto.FLOAT16}
    return graph, [node for node in graph.graph.node if node.op_type != "Cast" and halves.intersection(node.input)]


def test_only_the_layers_with_weights_and_their_activations_become_fp16(tmp_path):
    _, in_half = converted(write_model(tmp_path / "model").read(OBJECTS_GRAPH))
    assert [node.output[0] for node in in_half] == ["convolved/half", "active/half", "logits/half"]


def test_tiny_masks_give_the_same_probabilities_in_fp16(tmp_path):
    part = write_model(tmp_path / "model")
    scene, objects = probe_inputs(part)
    reference = OnnxRuntimeBackend(part)
    of_scene, of_objects = (ReferenceEvaluator(converted(part.read(name))[0]) for name in (SCENE_GRAPH, OBJECTS_GRAPH))
    [logits] = of_objects.run(None, objects | {"scene": of_scene.run(None, scene)[0]})
    assert logits.dtype == np.float32
    expected = reference.infer(objects, reference.encode_scene(scene))
    assert 0 < differences(part, objects["category"], logits, expected).max() < 0.01


@pytest.mark.parametrize("constant", ["100000.0", "0.000001"])
def test_a_constant_outside_the_range_of_fp16_keeps_its_operator_in_fp32(constant):
    graph = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 18]>
        g (float[1, 1] scene) => (float[1, 1] logits) <float[1, 1] weight = {{2.0}}, float offset = {{{constant}}}> {{
            product = Gemm (scene, weight)
            logits = Add (product, offset)
        }}""")
    assert [node.op_type for node in converted(graph.SerializeToString())[1]] == ["Gemm"]


@pytest.mark.parametrize("name", ["glidenet", "vadn"])
def test_shipped_models_convolve_in_fp16_and_reduce_in_fp32(name):
    for part in Model.load(name).parts:
        graph, in_half = converted(part.read(OBJECTS_GRAPH))
        operators = [node.op_type for node in in_half]
        assert operators.count("Conv") > 0.9 * sum(node.op_type == "Conv" for node in graph.graph.node)
        assert not FP32_ONLY.intersection(operators)
