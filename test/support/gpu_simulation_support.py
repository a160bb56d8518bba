"""Stand-ins for CUDA and for TensorRT's runtime, to test our side of both without a GPU.

Work on a stream is deferred until it is synchronised, as on a GPU, and an engine is an ONNX graph run by address.
They say nothing about a real GPU; test_gpu.py does.
"""

import ctypes
from types import SimpleNamespace

import numpy as np
import onnxruntime
import tensorrt_rtx
from cuda.bindings import runtime

_OK = runtime.cudaError_t.cudaSuccess


class SimulatedCuda:
    cudaError_t = runtime.cudaError_t
    cudaMemcpyKind = runtime.cudaMemcpyKind
    cudaStreamCaptureMode = runtime.cudaStreamCaptureMode
    cudaStreamNonBlocking = runtime.cudaStreamNonBlocking

    def __init__(self):
        self.gpu = b"First GPU"
        self.can_capture = True
        self.graph_launches = 0
        self.queue = self._pending = []
        self._memory = {}

    def view(self, address, size):
        assert size <= self._memory[address].size, "past the end of an allocation"
        return self._memory[address][:size]

    def cudaGetDeviceProperties(self, device):
        return _OK, SimpleNamespace(name=self.gpu, major=8, minor=7)

    def cudaMalloc(self, size):
        memory = np.full(size, 255, np.uint8)
        self._memory[memory.ctypes.data] = memory
        return _OK, memory.ctypes.data

    cudaMallocHost = cudaMalloc

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        for address in (target, source):
            self.view(address, size)
        self.queue.append(lambda: ctypes.memmove(target, source, size))
        return (_OK,)

    def cudaStreamCreateWithFlags(self, flags):
        return _OK, 1

    def cudaStreamSynchronize(self, stream):
        while self._pending:
            self._pending.pop(0)()
        return (_OK,)

    def cudaStreamBeginCapture(self, stream, mode):
        self.queue = []
        return (_OK,)

    def cudaStreamEndCapture(self, stream):
        graph, self.queue = self.queue, self._pending
        return (_OK, graph) if self.can_capture else (runtime.cudaError_t.cudaErrorStreamCaptureInvalidated, None)

    def cudaGraphInstantiate(self, graph, flags):
        return _OK, graph

    def cudaGraphLaunch(self, graph, stream):
        self.graph_launches += 1
        self.queue += graph
        return (_OK,)

    def cudaFree(self, handle=None):
        return (_OK,)

    cudaFreeHost = cudaStreamDestroy = cudaGraphDestroy = cudaGraphExecDestroy = cudaGetLastError = cudaFree


class SimulatedEngine:
    device_memory_size_v2 = 0

    def __init__(self, graph, cuda):
        self.cuda = cuda
        self.session = onnxruntime.InferenceSession(graph)
        self.inputs = {tensor.name: tensor for tensor in self.session.get_inputs()}
        self.tensors = self.inputs | {tensor.name: tensor for tensor in self.session.get_outputs()}
        self.num_io_tensors = len(self.tensors)

    def get_tensor_name(self, index):
        return list(self.tensors)[index]

    def get_tensor_mode(self, name):
        return tensorrt_rtx.TensorIOMode.INPUT if name in self.inputs else tensorrt_rtx.TensorIOMode.OUTPUT

    def get_tensor_shape(self, name):
        return tensorrt_rtx.Dims([size if isinstance(size, int) else -1 for size in self.tensors[name].shape])

    def get_tensor_dtype(self, name):
        return getattr(tensorrt_rtx, self.tensors[name].type[len("tensor(") : -1].replace("float", "float32"))

    def create_execution_context(self, strategy):
        return _Context(self)


class _Context:
    def __init__(self, engine):
        self._engine, self._batch, self._addresses = engine, -1, {}

    def set_device_memory(self, address, size):
        self._engine.cuda.view(address, size)

    def set_input_shape(self, name, shape):
        self._batch = shape[0]
        return True

    def get_tensor_shape(self, name):
        return tensorrt_rtx.Dims([self._batch if size < 0 else size for size in self._engine.get_tensor_shape(name)])

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        self._engine.cuda.queue.append(self._run)
        return self._addresses.keys() == self._engine.tensors.keys()

    def _run(self):
        engine = self._engine
        results = engine.session.run(None, {name: self._array(name) for name in engine.inputs})
        for tensor, result in zip(engine.session.get_outputs(), results, strict=True):
            self._array(tensor.name)[:] = result

    def _array(self, name):
        shape = tuple(self.get_tensor_shape(name))
        dtype = np.dtype(tensorrt_rtx.nptype(self._engine.get_tensor_dtype(name)))
        return self._engine.cuda.view(self._addresses[name], np.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)


def simulated_tensorrt(cuda):
    def load(graph):
        return None if graph == b"unloadable" else SimulatedEngine(graph, cuda)

    names = ("Logger", "TensorIOMode", "ExecutionContextAllocationStrategy", "BuilderFlag", "nptype")
    return SimpleNamespace(
        **{name: getattr(tensorrt_rtx, name) for name in (*names, "init_libnvinfer_plugins")},
        __name__="tensorrt",
        __version__="11.4.1",
        Runtime=lambda logger: SimpleNamespace(deserialize_cuda_engine=load),
    )
