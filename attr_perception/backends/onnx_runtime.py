"""ONNX Runtime on the CPU: the default, and the reference for the GPU backends."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from attr_perception.backends.interface import chunks
from attr_perception.errors import InputError
from attr_perception.model.crops import Inputs
from attr_perception.model.folder import INT8_GRAPH, LOGITS, OBJECTS_GRAPH, SCENE_GRAPH, Part

FP32_NAME, INT8_NAME = "onnxruntime", "onnxruntime_int8"
# Larger batches outgrow the processor's cache, and the runtime keeps the memory of the largest that it has seen.
CHUNK_PIXELS = 8 * 96 * 96


def processor_problem() -> str | None:
    """Why INT8 cannot be used here, or None. Without VNNI, the runtime's sums of products saturate."""
    description = Path("/proc/cpuinfo")
    flags = description.read_text().split() if description.exists() else []
    return None if {"avx512_vnni", "avx_vnni"}.intersection(flags) else "INT8 needs a processor with VNNI"


def int8_problem(part: Part) -> str | None:
    if not part.checksum(INT8_GRAPH):
        return "the model has no INT8 graph; `attr-perception quantise` adds one"
    return processor_problem()


class OnnxRuntimeBackend:
    """A Backend on the CPU."""

    def __init__(self, part: Part, threads: int = 1, int8: bool = False) -> None:
        self.name = INT8_NAME if int8 else FP32_NAME
        self._scene = Session(part.read(SCENE_GRAPH), part.path(SCENE_GRAPH), threads)
        graph = INT8_GRAPH if int8 else OBJECTS_GRAPH
        self._objects = Session(part.read(graph), part.path(graph), threads)
        self._width = part.taxonomy.width
        self._chunk_size = max(CHUNK_PIXELS // math.prod(part.preprocessing.crop_shape), 1)

    def encode_scene(self, inputs: Inputs) -> Inputs:
        return self._scene.run(inputs)

    def infer(self, inputs: Inputs, scene: Inputs) -> NDArray[np.float32]:
        logits = np.empty((len(inputs["category"]), self._width), np.float32)
        for rows, chunk in chunks(inputs, self._chunk_size):
            logits[rows] = self._objects.run(chunk | scene)[LOGITS]
        return logits


class Session:
    """One graph, with inputs and outputs by name."""

    def __init__(self, content: bytes, source: Path, threads: int = 1) -> None:
        import onnxruntime  # only here: on some Jetsons its import aborts the process

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # its errors reach the caller as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no narrower base class
            raise InputError(f"{source} cannot be loaded by ONNX Runtime: {error}") from error
        self.inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]

    def run(self, inputs: Inputs) -> Inputs:
        arrays = self._session.run(self._outputs, {name: inputs[name] for name in self.inputs})
        return dict(zip(self._outputs, arrays, strict=True))
