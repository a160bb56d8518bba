"""A tiny model, written without torch, that names the colour inside an object's mask."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from attr_perception.backends.gpu import MAX_BATCH
from attr_perception.backends.onnx_runtime import OnnxRuntimeBackend
from attr_perception.backends.parity import TOLERANCE, differences, probe_inputs, require_agreement
from attr_perception.benchmark.scenes import crowd_scene
from attr_perception.model.crops import Preprocessing
from attr_perception.model.folder import OBJECTS_GRAPH, SCENE_GRAPH, TAXONOMY, WEIGHTS, Model, PartEntry, write_manifest
from attr_perception.model.heads import Calibration
from attr_perception.pipeline import Pipeline

COUNTS = (0, 1, 3, MAX_BATCH, MAX_BATCH + 1)
COLOURS = ("red", "green", "blue")
_TAXONOMY = "categories: {lamp: {attributes: {colour: {values: [red, green, blue]}, size: {values: [big, small]}}}}"
_HEADER = '<ir_version: 8, opset_import: ["" : 18]>'
_SCENE = """
scene (uint8[1, 8, 8, 3] image) => (float[1, 3] scene) {
    bytes = Transpose <perm = [0, 3, 1, 2]> (image)
    pixels = Cast <to = 1> (bytes)
    features = Conv (pixels, kernel)
    scene = ReduceMean <keepdims = 0> (features, positions)
}"""
# An informed convolution: far from a small mask, the reciprocal is a million.
_OBJECTS = """
objects (uint8[n, 16, 16, 3] crops, uint8[n, 16, 16] masks, float[1, 3] scene) => (float[n, 5] logits) {
    bytes = Transpose <perm = [0, 3, 1, 2]> (crops)
    pixels = Cast <to = 1> (bytes)
    flat_mask = Cast <to = 1> (masks)
    mask = Unsqueeze (flat_mask, channel)
    window = Conv <pads = [1, 1, 1, 1]> (mask, box_filter)
    support = Max (window, floor)
    scale = Reciprocal (support)
    masked = Mul (pixels, mask)
    convolved = Conv <pads = [1, 1, 1, 1]> (masked, kernel)
    active = Relu (convolved)
    informed = Mul (active, scale)
    inside = Mul (informed, mask)
    total = ReduceSum <keepdims = 0> (inside, positions)
    area = ReduceSum <keepdims = 0> (mask, positions)
    colour = Div (total, area)
    both = Add (colour, scene)
    logits = Gemm (both, head)
}"""


def write_model(folder, gain=10.0):
    """Returns its one part."""
    folder.mkdir(parents=True)
    kernel = np.eye(3, dtype=np.float32)[:, :, None, None] * np.full((3, 3), 1 / 9 / 255, np.float32)
    shared = {"kernel": kernel, "positions": np.array([2, 3])}
    of_objects = {
        "channel": np.array([1]),
        "box_filter": np.full((1, 1, 3, 3), 1 / 9, np.float32),
        "floor": np.array(1e-6, np.float32),
        "head": np.eye(3, 5, dtype=np.float32) * np.float32(gain),
    }
    (folder / WEIGHTS).touch()
    for name, text, weights in ((SCENE_GRAPH, _SCENE, shared), (OBJECTS_GRAPH, _OBJECTS, shared | of_objects)):
        graph = onnx.parser.parse_model(_HEADER + text)
        graph.graph.initializer.extend(numpy_helper.from_array(array, key) for key, array in weights.items())
        onnx.save(graph, folder / name)
    (folder / TAXONOMY).write_text(_TAXONOMY)
    return sealed(folder)


def sealed(folder):
    calibration = {"lamp": {"colour": Calibration(1.0, dict.fromkeys(COLOURS, 0.9))}}
    write_manifest(folder, [PartEntry("", ("lamp",), {}, Preprocessing(16, 0, 8, 1))], calibration, "test")
    return Model.load(folder).parts[0]


def assert_pipeline_agrees_with_the_cpu(pipeline):
    """On a GPU, a Pipeline cuts its crops there."""
    shot = next(crowd_scene(MAX_BATCH + 18, 1).shots())
    ours, expected = (
        each.explain(shot.rgb, shot.instances)[1]
        for each in (pipeline, Pipeline(model=pipeline.model.folder, backend="onnxruntime"))
    )
    assert all(ours)
    for found, wanted in zip(ours, expected, strict=True):
        for name in wanted:
            np.testing.assert_allclose(found[name], wanted[name], atol=TOLERANCE)


def assert_agrees_with_onnx_runtime(part, backend, counts=COUNTS):
    """Each count comes with another scene and other objects, so that whatever is left over from the last shows."""
    reference, gaps = OnnxRuntimeBackend(part), []
    for seed, count in enumerate(counts, 1):
        scene, objects = probe_inputs(part, count, seed)
        features = backend.encode_scene(scene)
        if seed % 2:  # another camera's scene comes in between
            backend.encode_scene(probe_inputs(part, 1, seed + 99)[0])
        logits, expected = backend.infer(objects, features), reference.infer(objects, reference.encode_scene(scene))
        assert (logits.shape, logits.dtype) == ((count, part.taxonomy.width), np.float32)
        gaps.extend(differences(part, objects["category"], logits, expected))
    require_agreement(part, np.array(gaps))
