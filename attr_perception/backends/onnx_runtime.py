"""ONNX Runtime on the CPU: the default, and the reference for the GPU backends."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from attr_perception.backends.graphs import LOGITS, chunks, read_graph
from attr_perception.backends.model import OBJECTS_GRAPH, SCENE_GRAPH, Model
from attr_perception.crops import Inputs
from attr_perception.errors import InputError

# Larger batches outgrow the processor's cache, and the runtime keeps the memory of the largest that it has seen.
CHUNK_PIXELS = 8 * 96 * 96


class OnnxRuntimeBackend:
    name = "onnxruntime"

    def __init__(self, model: Model, threads: int = 1) -> None:
        self._scene = _Session(model, SCENE_GRAPH, threads)
        self._objects = _Session(model, OBJECTS_GRAPH, threads)
        self._width = model.taxonomy.width
        self._chunk_size = max(CHUNK_PIXELS // model.preprocessing.crop_size**2, 1)
        self._features: Inputs = {}

    def set_scene(self, inputs: Inputs) -> None:
        self._features = self._scene.run(inputs)

    def read_objects(self, inputs: Inputs) -> NDArray[np.float32]:
        logits = np.empty((len(inputs["category"]), self._width), np.float32)
        for rows, chunk in chunks(inputs, self._chunk_size):
            logits[rows] = self._objects.run(chunk | self._features)[LOGITS]
        return logits


class _Session:
    def __init__(self, model: Model, graph: str, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # its errors reach the caller as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        content = read_graph(model, graph)
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no narrower base class
            raise InputError(f"{model.folder / graph} cannot be loaded by ONNX Runtime: {error}") from error
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]

    def run(self, inputs: Inputs) -> Inputs:
        arrays = self._session.run(self._outputs, {name: inputs[name] for name in self._inputs})
        return dict(zip(self._outputs, arrays, strict=True))
