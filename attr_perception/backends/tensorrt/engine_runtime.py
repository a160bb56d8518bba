"""Running TensorRT engines."""

import gc
import logging
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from attr_perception.backends.gpu import BATCH_SIZES, GpuBackend
from attr_perception.backends.regions import PIXELS
from attr_perception.backends.tensorrt.cuda_runtime import CudaStream, DeviceMemory, MirroredArray
from attr_perception.backends.tensorrt.engine_builder import TensorRt
from attr_perception.backends.tensorrt.engine_cache import Engines
from attr_perception.model.folder import LOGITS, OBJECTS_GRAPH, SCENE_GRAPH

logger = logging.getLogger(__name__)


class TensorRtBackend(GpuBackend):
    """A Backend on TensorRT engines."""

    name = "tensorrt"

    def __init__(self, library: TensorRt, engines: Engines) -> None:
        self.precision = engines.precision
        self._library = library
        # Freeing an earlier backend's memory in the middle of a capture would spoil the capture.
        gc.collect()
        self._stream = CudaStream()
        self._runtime = library.api.Runtime(library.logger)
        scene, objects = (
            _required(self._runtime.deserialize_cuda_engine(engines.serialized[graph]), f"load the engine of {graph}")
            for graph in (SCENE_GRAPH, OBJECTS_GRAPH)
        )
        # A CUDA graph holds on to its context's state, so each has a context. They run in turn and share memory.
        self._scratch = DeviceMemory(max(scene.device_memory_size_v2, objects.device_memory_size_v2))
        self._kept_alive: list[Any] = [scene, objects]
        self._tensors: dict[str, DeviceMemory] = {}
        self._scene = self._prepare(scene, 1)
        # The largest batch comes first: it allocates the tensors that the others use a part of.
        self._objects = {size: self._prepare(objects, size) for size in reversed(BATCH_SIZES)}
        self._mirrored = {name: item for name, item in self._tensors.items() if isinstance(item, MirroredArray)}
        self._pinned = {name: item.host for name, item in self._mirrored.items()}

    def _launch_scene(self) -> None:
        self._scene()

    def _upload_pixels(self, count: int) -> None:
        self._stream.upload(self._mirrored[PIXELS], count)

    def _launch_objects(self, size: int) -> None:
        self._objects[size]()

    def _wait(self) -> None:
        self._stream.wait()

    def _prepare(self, engine: Any, size: int) -> Callable[[], None]:
        context, stream = self._create_context(engine), self._stream
        uploads, downloads = self._bind(engine, context, size)

        def queue_work() -> None:
            for array in uploads:
                stream.upload(array, size)
            _required(context.execute_async_v3(stream.handle), "run an engine")
            for array in downloads:
                stream.download(array, size)

        # The first run after a change of shape does work that cannot be captured.
        queue_work()
        stream.wait()
        try:
            if self._library.is_rtx:
                _required(context.is_stream_capturable(stream.handle), "capture this engine")
            return stream.capture(queue_work)
        except RuntimeError as error:
            logger.warning("a batch of %d runs without a CUDA graph, which is slower: %s", size, error)
            return queue_work

    def _create_context(self, engine: Any) -> Any:
        api = self._library.api
        setup = strategy = api.ExecutionContextAllocationStrategy.USER_MANAGED
        if self._library.is_rtx:
            setup = engine.create_runtime_config()
            setup.set_execution_context_allocation_strategy(strategy)
            # By default a slow general kernel runs first, and the capture would keep it.
            setup.dynamic_shapes_kernel_specialization_strategy = api.DynamicShapesKernelSpecializationStrategy.EAGER
        context = _required(engine.create_execution_context(setup), "create an execution context")
        context.set_device_memory(self._scratch.address, self._scratch.size)
        self._kept_alive += [setup, context]
        return context

    def _bind(self, engine: Any, context: Any, size: int) -> tuple[list[MirroredArray], list[MirroredArray]]:
        """Give each tensor its shape and address. Returns what to upload and what to download."""
        api = self._library.api
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        inputs = [name for name in names if engine.get_tensor_mode(name) == api.TensorIOMode.INPUT]
        for name in inputs:
            batch, *row = tuple(engine.get_tensor_shape(name))
            if batch < 0:
                _required(context.set_input_shape(name, (size, *row)), f"set the shape of {name}")
        uploads: list[MirroredArray] = []
        downloads: list[MirroredArray] = []
        for name in names:
            # The scene's outputs are found here by name when the objects engine asks for them.
            if name not in self._tensors:
                shape, dtype = tuple(context.get_tensor_shape(name)), api.nptype(engine.get_tensor_dtype(name))
                _required(min(shape) > 0, f"work out the shape of {name}")
                if name in inputs or name == LOGITS:
                    self._tensors[name] = MirroredArray(shape, dtype)
                else:
                    self._tensors[name] = DeviceMemory(math.prod(shape) * np.dtype(dtype).itemsize)
            tensor = self._tensors[name]
            _required(context.set_tensor_address(name, tensor.address), f"set the address of {name}")
            if isinstance(tensor, MirroredArray) and name != PIXELS:
                (uploads if name in inputs else downloads).append(tensor)
        return uploads, downloads


def _required(result: Any, action: str) -> Any:
    """TensorRT reports failure by returning None or False."""
    if result is None or result is False:
        raise RuntimeError(f"TensorRT cannot {action}")
    return result
