"""Memory, a stream and CUDA graphs, on NVIDIA's cuda-bindings."""

import ctypes
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart
from numpy.typing import DTypeLike


def _checked(result: tuple[Any, ...]) -> Any:
    """Every call returns its status, and then its value if it has one."""
    status = result[0]
    if status != cudart.cudaError_t.cudaSuccess:
        cudart.cudaGetLastError()  # clears it, or the next library to ask would take it for its own
        raise RuntimeError(f"CUDA reports {status.name}")
    return result[-1]


def gpu_name() -> str:
    properties = _checked(cudart.cudaGetDeviceProperties(0))
    name = properties.name.split(b"\0")[0].decode()
    return f"{name} sm{properties.major}{properties.minor}"


class DeviceMemory:
    """Its own allocation, which gives the 256-byte alignment that TensorRT needs."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.address = int(_checked(cudart.cudaMalloc(max(size, 1))))
        weakref.finalize(self, cudart.cudaFree, self.address)


class MirroredArray(DeviceMemory):
    """An array on the GPU, and `host`, its counterpart in pinned memory."""

    def __init__(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        super().__init__(math.prod(shape) * np.dtype(dtype).itemsize)
        address = int(_checked(cudart.cudaMallocHost(self.size)))
        memory = (ctypes.c_uint8 * self.size).from_address(address)
        # Every view of `host` keeps `memory` alive.
        weakref.finalize(memory, cudart.cudaFreeHost, address)
        self.host = np.ctypeslib.as_array(memory).view(dtype).reshape(shape)
        self.host.fill(0)


class CudaStream:
    """A queue of work on the GPU."""

    def __init__(self) -> None:
        self._stream = _checked(cudart.cudaStreamCreateWithFlags(cudart.cudaStreamNonBlocking))
        self.handle = int(self._stream)
        weakref.finalize(self, cudart.cudaStreamDestroy, self._stream)

    def upload(self, array: MirroredArray, rows: int) -> None:
        host, kind = array.host[:rows], cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        _checked(cudart.cudaMemcpyAsync(array.address, host.ctypes.data, host.nbytes, kind, self._stream))

    def download(self, array: MirroredArray, rows: int) -> None:
        host, kind = array.host[:rows], cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost
        _checked(cudart.cudaMemcpyAsync(host.ctypes.data, array.address, host.nbytes, kind, self._stream))

    def wait(self) -> None:
        _checked(cudart.cudaStreamSynchronize(self._stream))

    def capture(self, queue_work: Callable[[], None]) -> Callable[[], None]:
        """Record what `queue_work` puts on this stream, without running it. The result queues it all in one call."""
        mode = cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        _checked(cudart.cudaStreamBeginCapture(self._stream, mode))
        try:
            queue_work()
        finally:
            graph = _checked(cudart.cudaStreamEndCapture(self._stream))
        try:
            executable = _checked(cudart.cudaGraphInstantiate(graph, 0))
        finally:
            cudart.cudaGraphDestroy(graph)
        stream = self._stream

        def launch() -> None:
            _checked(cudart.cudaGraphLaunch(executable, stream))

        weakref.finalize(launch, cudart.cudaGraphExecDestroy, executable)
        return launch
