"""Choosing and opening a backend."""

import ctypes
import logging
from collections.abc import Callable
from pathlib import Path

from attr_perception.backends.interface import Backend
from attr_perception.backends.model import Model
from attr_perception.backends.onnx_runtime import FP32_NAME, INT8_NAME, OnnxRuntimeBackend, int8_problem
from attr_perception.errors import InputError
from attr_perception.taxonomy import find_name

GPU_BACKENDS = ("tensorrt", "torch")
"""Fastest first."""
BACKEND_NAMES = ("auto", FP32_NAME, INT8_NAME, *GPU_BACKENDS)

logger = logging.getLogger(__name__)


def open_backend(
    model: Model,
    name: str = "auto",
    threads: int = 1,
    engine_dir: Path | None = None,
    on_status: Callable[[str], None] = logger.info,
) -> Backend:
    """`threads` is for the CPU. `engine_dir` holds TensorRT engines, by default in the user's cache.

    `on_status` is told before each step that can take minutes, such as building an engine.
    """
    chosen = find_name(name, BACKEND_NAMES)
    if chosen is None:
        raise InputError(f"backend '{name}' is not one of {', '.join(BACKEND_NAMES)}")
    if chosen in GPU_BACKENDS:
        return _open_on_gpu(model, chosen, threads, engine_dir, on_status)
    if chosen == INT8_NAME and (problem := int8_problem(model)):
        raise InputError(f"backend '{chosen}' cannot run: {problem}")
    if chosen != "auto":
        return OnnxRuntimeBackend(model, threads, int8=chosen == INT8_NAME)
    problem = gpu_problem()
    for candidate in () if problem else GPU_BACKENDS:
        try:
            backend = _open_on_gpu(model, candidate, threads, engine_dir, on_status)
        except InputError as error:
            logger.warning("%s", error)
        else:
            logger.info("backend: %s on the GPU", backend.name)
            return backend
    backend = OnnxRuntimeBackend(model, threads, int8=not int8_problem(model))
    logger.info("backend: %s on the CPU (%s)", backend.name, problem or "no GPU backend works")
    return backend


def gpu_problem() -> str | None:
    """Why no GPU can be used, or None. Asks the driver itself, so that nothing heavy is imported to find out."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    status = driver.cuInit(0)
    return f"the NVIDIA driver finds no usable GPU, CUDA error {status}" if status else None


def _open_on_gpu(
    model: Model, name: str, threads: int, engine_dir: Path | None, on_status: Callable[[str], None]
) -> Backend:
    if problem := gpu_problem():
        raise InputError(f"backend '{name}' cannot run: {problem}")
    reference = OnnxRuntimeBackend(model, threads)
    try:
        if name == "tensorrt":
            from attr_perception.backends.tensor_rt import open_tensorrt

            return open_tensorrt(model, reference, engine_dir, on_status)
        from attr_perception.backends.torch_cuda import open_torch

        return open_torch(model, reference, on_status)
    except Exception as error:  # drivers and GPU libraries fail in many ways, and `auto` must outlive them all
        raise InputError(f"backend '{name}' cannot run: {error}") from error
